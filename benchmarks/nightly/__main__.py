"""`python -m benchmarks.nightly [gases] [arrays] [scale]`; by default the first two."""

import sys
from importlib import import_module

PARTS = "gases", "arrays", "scale"

if __name__ == "__main__":
    chosen = sys.argv[1:] or PARTS[:2]
    if not set(chosen) <= set(PARTS):
        sys.exit(f"choose among {', '.join(PARTS)}")
    for part in chosen:
        import_module(f"benchmarks.nightly.{part}").main()
