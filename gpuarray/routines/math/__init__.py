"""Mathematical, logic and bitwise functions."""
