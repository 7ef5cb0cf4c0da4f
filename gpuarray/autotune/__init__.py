"""Choices that are made by timing: the tiles of a product, and its precision."""
