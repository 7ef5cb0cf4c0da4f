"""From the tape to launches: fusion, buffer assignment and replay."""
