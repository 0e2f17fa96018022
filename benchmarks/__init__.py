"""Timings beside the tools that a user might pick instead. Run one as `python -m benchmarks.NAME`."""
