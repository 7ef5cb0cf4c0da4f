"""The way from a call to the tape or to NumPy: the registry, placement, the host path and captured graphs."""
