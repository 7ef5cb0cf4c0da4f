"""Reverse-mode differentiation."""

from .vjps import elementwise, indexing, products, reductions, shapes  # noqa: F401
