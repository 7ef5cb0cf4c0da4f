"""The script runner, notebooks, the profiler and the check."""
