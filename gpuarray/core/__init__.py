"""The array type."""
