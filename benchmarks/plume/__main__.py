"""Prints the figures for where and how much. `FIREDAMP_TEST_DATA` names the public recordings."""

import argparse
import os
import time
from pathlib import Path

from benchmarks.plume import sites
from benchmarks.plume.metec import Week, incidents_in
from benchmarks.plume.scoring import Score, score
from firedamp.alarms.panel import warm_up

_FIRST_SEED = 3000
"""The method was worked out on lower seeds."""
_COLUMNS = "releases", "whole", "named", "rated", "in 2x", "in 90%", "width", "metres", "mass"
_HEADER = f"{'':44}{''.join(f'{name:>9}' for name in _COLUMNS)}{'CPU s':>9}"


def _print(label: str, result: Score, cpu_s: float) -> None:
    figures = "".join(f"{round(value, 2):9}" for value in vars(result).values())
    print(f"{label:44}{figures}{cpu_s:9.1f}", flush=True)


def real(pyelq_python: Path | None, pooled_minutes: int) -> None:
    if not (data := os.environ.get("FIREDAMP_TEST_DATA")):
        raise SystemExit("Set FIREDAMP_TEST_DATA to the folder of recordings")
    for listed in (True, False):
        week, label = Week(Path(data) / "metec-wind", listed=listed), _listing(listed)
        began = time.process_time()
        incidents = incidents_in(week.readings(), week.inventory)
        cpu_s = time.process_time() - began
        _print(f"METEC, {label}: Firedamp", score(week.releases, incidents), cpu_s)
        if pyelq_python and listed:
            findings, cpu_s = week.by_pyelq(pyelq_python, pooled_minutes)
            _print(f"METEC, {label}: pyELQ", score(week.releases, findings), cpu_s)


def simulated(count: int) -> None:
    for together, listed in ((False, True), (True, True), (False, False), (True, False)):
        releases, incidents, cpu_s = [], [], 0.0
        for seed in range(_FIRST_SEED, _FIRST_SEED + count):
            site = sites.random_site(seed, together=together)
            readings = site.readings(site.start_ms, site.at(sites.DURATION_S))
            inventory = site.inventory
            if not listed:
                inventory.equipment = ()
            began = time.process_time()
            incidents += incidents_in([readings], inventory)
            cpu_s += time.process_time() - began
            releases += sites.metered(site)
        label = f"Simulated, {'two at once' if together else 'one at a time'}, {_listing(listed)}"
        _print(label, score(releases, incidents), cpu_s)


def _listing(listed: bool) -> str:
    return "sources listed" if listed else "no list"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["real", "simulated"], help="default: both")
    parser.add_argument("--pyelq-python", type=Path, help="a Python that has pyELQ installed")
    parser.add_argument("--pooled-minutes", type=int, default=5, help="what pyELQ averages over")
    parser.add_argument("--sites", type=int, default=30, help="how many to simulate of each kind")
    arguments = parser.parse_args()
    warm_up()
    print(_HEADER)
    if arguments.part != "simulated":
        real(arguments.pyelq_python, arguments.pooled_minutes)
    if arguments.part != "real":
        simulated(arguments.sites)
