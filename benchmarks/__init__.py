"""Benchmarks. Each prints its figures beside those of its peers from the same run."""

import sys
from pathlib import Path

# The tests' helpers start the servers.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
