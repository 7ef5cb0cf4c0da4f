"""Universal functions and their methods."""
