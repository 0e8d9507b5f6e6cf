"""Timings and long trials. Run each from the project's root, as `python -m bench.NAME`."""
