"""`python -m benchmarks.nightly [gases] [counts] [arrays] [scale]`; by default all but the last."""

import sys
from importlib import import_module

PARTS = "gases", "counts", "arrays", "scale"

if __name__ == "__main__":
    chosen = sys.argv[1:] or PARTS[:-1]
    if not set(chosen) <= set(PARTS):
        sys.exit(f"choose among {', '.join(PARTS)}")
    for part in chosen:
        import_module(f"benchmarks.nightly.{part}").main()
