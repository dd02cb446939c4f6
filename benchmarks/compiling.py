"""What the private parts of numba earn: `python -m benchmarks.compiling`.

Every variant runs twice in a new process, with a cache of its own. Without a cache that follows
imports, none would be safe, and every start would be a first one.
"""

import json
import os
import subprocess
import sys
import tempfile
import time

import numba

VARIANTS = {
    "as shipped": {},
    "reference counting": {"_nrt": True},
    "every function wrapped for Python": {"no_cpython_wrapper": False},
}


def measure(variant: str) -> dict[str, float]:
    njit = numba.njit
    numba.njit = lambda *given, **options: njit(*given, **options | VARIANTS[variant])

    began = time.process_time()
    from firedamp.alarms.panel import AlarmPanel, warm_up
    from firedamp.detection.config import DetectionConfig
    from firedamp.simulator.sensors import METHANE
    from firedamp.simulator.site import Site, Zone

    warm_up()
    start_s = time.process_time() - began
    site = Site(0, [Zone("yard", 20, METHANE)], interval_s=1)
    readings = site.readings(site.at(0), site.at(6 * 3600))
    panel = AlarmPanel(DetectionConfig(), site.inventory)
    began = time.process_time()
    panel.observe(readings)
    return {"start_s": start_s, "per_s": len(readings) / (time.process_time() - began)}


def _in_new_process(variant: str, cache: str) -> dict[str, float]:
    command = [sys.executable, "-m", __spec__.name, variant]
    return json.loads(subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}))


def main() -> None:
    print("| Variant | First start, CPU-s | Later starts, CPU-s | Readings per CPU-s |")
    print("|---|--:|--:|--:|")
    for variant in VARIANTS:
        with tempfile.TemporaryDirectory() as cache:
            first, later = (_in_new_process(variant, cache) for _ in range(2))
        rate = max(first["per_s"], later["per_s"])
        print(f"| {variant} | {first['start_s']:.1f} | {later['start_s']:.1f} | {rate:,.0f} |")


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1]))) if sys.argv[1:] else main()
