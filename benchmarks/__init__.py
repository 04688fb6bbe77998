"""Fourfold beside what a user could pick instead. Run `python -m benchmarks`."""
