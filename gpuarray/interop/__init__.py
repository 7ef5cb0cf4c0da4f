"""NumPy's namespace, the array API, and life beside other libraries and processes."""
