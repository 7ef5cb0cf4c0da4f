"""Kernels that fusion does not generate."""
