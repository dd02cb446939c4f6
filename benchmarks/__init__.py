"""Benchmarks. Each prints its figures beside those of its peers from the same run."""
