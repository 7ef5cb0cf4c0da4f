"""NumPy's random numbers, drawn in parallel."""
