"""The commands behind the figures in reports/. Run each from the repository root as `python -m benchmarks.NAME`."""
