"""Devices, their memory, shader compilation, settings and counters."""
