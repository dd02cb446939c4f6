"""How well and how fast the detector works. Run `python -m benchmarks.detection`."""
