"""Benchmarks of `starlace.Index`."""
