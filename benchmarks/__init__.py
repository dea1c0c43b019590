"""Timings beside the peers. `python -m benchmarks DATA` runs all, `python -m benchmarks.NAME DATA` one."""
