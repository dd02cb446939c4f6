"""The site that `firedamp demo` and `firedamp simulate` run."""

import math

from firedamp.simulator.device import Zone
from firedamp.simulator.events import MINUTE, Event, Fault, Leak
from firedamp.simulator.sensors import ARRAY, METHANE
from firedamp.simulator.site import Site

HISTORY_S = 20 * MINUTE
FIRST_LEAK_S = 10.0
"""Counted from the end of the history."""


def demo_site(
    now_ms: int, *, seed: int = 0, sensors: int = 6, name: str = "demo", interval_s: float = 1.0
) -> Site:
    """A boiler room and a solvent store, with clean history up to `now_ms` and a script after it.

    Methane leaks in the boiler room after 10 s, for two minutes in every twenty. Ethanol and
    acetone are spilt in the store in turn, and now and then one sensor there falls silent.
    """
    in_store = sensors // 3
    zones = [Zone("boiler", sensors - in_store, METHANE, exposure=0.3)]
    now_s = HISTORY_S
    events: list[Event] = [
        Leak("boiler-1", now_s + FIRST_LEAK_S, 2 * MINUTE, ppm=600, reach_m=2, every_s=20 * MINUTE)
    ]
    if in_store:
        zones.append(Zone("store", in_store, ARRAY, exposure=0.3))
        last, cycle_s = f"store-{in_store}", 40 * MINUTE
        silence_s = max(5 * MINUTE, math.ceil(10 * interval_s))
        events += [
            Fault(last, now_s + 4 * MINUTE, silence_s, kind="silent", every_s=12 * silence_s),
            Leak("store-1", now_s + 11 * MINUTE, 90, gas="ethanol", ppm=40, every_s=cycle_s),
            Leak("store-1", now_s + 31 * MINUTE, 90, gas="acetone", ppm=40, every_s=cycle_s),
        ]
    start_ms = now_ms - round(HISTORY_S * 1000)
    return Site(seed, zones, events, name=name, start_ms=start_ms, interval_s=interval_s)
