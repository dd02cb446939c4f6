"""The sites that `firedamp demo` and `firedamp simulate` run."""

import math

from firedamp.simulator.device import Zone
from firedamp.simulator.events import HOUR, MINUTE, Event, Fault, Leak
from firedamp.simulator.noise import Noise
from firedamp.simulator.outdoors import MeteredRelease, OutdoorSite, fence
from firedamp.simulator.puffs import Weather
from firedamp.simulator.sensors import ARRAY, METHANE
from firedamp.simulator.site import Site

HISTORY_S = 20 * MINUTE
FIRST_LEAK_S = 10.0
"""Counted from the end of the history."""
YARD_HISTORY_S = 70 * MINUTE
YARD_LEAK_KG_H = 3.0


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


def demo_yard(now_ms: int, *, seed: int = 0) -> OutdoorSite:
    """An outdoor zone whose compressor has leaked for three quarters of an hour by `now_ms`.

    It leaks for 90 minutes in every four hours, and the tank in between.
    """
    equipment = {
        "compressor": (-14.0, 9.0, 2.0),
        "tank": (22.0, 14.0, 3.5),
        "wellhead": (-24.0, -14.0, 1.5),
        "separator": (12.0, -15.0, 2.0),
    }
    began_s, lasts_s = YARD_HISTORY_S - 45 * MINUTE, 90 * MINUTE
    return OutdoorSite(
        seed=seed,
        sensors=fence(10, 55, 38),
        equipment=equipment,
        releases=[
            MeteredRelease(equipment["compressor"], began_s, lasts_s, YARD_LEAK_KG_H, 4 * HOUR),
            MeteredRelease(equipment["tank"], began_s + 2 * HOUR, lasts_s, 5.0, 4 * HOUR),
        ],
        weather=Weather(Noise(f"{seed}/yard"), speed_m_s=4.5, veer=35),
        name="wellpad",
        start_ms=now_ms - round(YARD_HISTORY_S * 1000),
        interval_s=20,
    )
