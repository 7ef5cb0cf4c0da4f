"""NumPy's surface, a file per topic."""
