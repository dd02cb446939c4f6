"""Simulated sites, on which the truth is known for months."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.detection.recordings import detect
from benchmarks.detection.scoring import alarm_spans
from firedamp.simulator.events import DAY, HOUR, MINUTE, Ageing, Event, Leak, PowerCut
from firedamp.simulator.sensors import CARBON_MONOXIDE, COARSE, KITCHEN, METHANE, RESISTANCE
from firedamp.simulator.site import Site, Zone
from firedamp_schemas.alarms import AlarmEvent, Change, Kind

MONTH = 30 * DAY
SENSORS = 4
_OXIDES = (METHANE, RESISTANCE, COARSE)


def _run(site: Site, duration_s: float) -> list[AlarmEvent]:
    return detect(site.batches(duration_s), site.inventory)


def raised(events: Sequence[AlarmEvent], kind: Kind, device: str | None = None) -> list[AlarmEvent]:
    return [
        event
        for event in events
        if event.kind is kind and event.event is Change.RAISED and device in {None, event.device}
    ]


@dataclass(frozen=True)
class Scenarios:
    """Each method runs one seed."""

    pollution: float = 1.0

    def _zone(self, seed: int, events: Sequence[Event]) -> Site:
        """Metal-oxide sensors, whose model and exposure to weather vary with the seed."""
        model, exposure = _OXIDES[seed % 3], (1.0, 0.3)[seed % 2]
        return Site(
            seed, [Zone("yard", SENSORS, model, exposure, pollution=self.pollution)], events
        )

    def false_leaks(self, seed: int) -> list[AlarmEvent]:
        """A month of weather and ageing on new sensors, of which three meet a power cut."""
        model, exposure = (*_OXIDES, CARBON_MONOXIDE)[seed % 4], (1.0, 1.0, 0.3)[seed % 3]
        zone = Zone("yard", SENSORS, model, exposure, pollution=self.pollution)
        cuts = [
            PowerCut("yard-1", 5 * DAY, 3 * MINUTE, every_s=6.1 * DAY),
            PowerCut("yard-2", 9 * DAY, 5 * HOUR),
            PowerCut("yard-3", 14 * DAY, 3 * DAY),
        ]
        return raised(_run(Site(seed, [zone], cuts, new=True), MONTH), Kind.LEAK)

    def holds_a_steady_leak(self, seed: int) -> bool:
        """One alarm for all seven days of a 60 ppm leak, which clears within an hour of its end."""
        start, end = 3 * DAY, 10 * DAY
        site = self._zone(seed, [Leak("yard-1", start, end - start, ppm=60, burstiness=0)])
        events = [event for event in _run(site, end + DAY) if event.device == "yard-1"]
        spans = [
            (a - site.at(0) / 1000, b - site.at(0) / 1000) for a, b in alarm_spans(events, math.inf)
        ]
        return (
            len(spans) == 1 and spans[0][0] < start + 5 * MINUTE and end < spans[0][1] < end + HOUR
        )

    def days_to_report_a_growing_leak(self, seed: int) -> float | None:
        """A leak grows to 100 ppm over 14 days. None unless an alarm stands a week later."""
        start = 5 * DAY
        site = self._zone(seed, [Leak("yard-1", start, ppm=100, growth_s=14 * DAY, burstiness=0)])
        events = [event for event in _run(site, start + 21 * DAY) if event.device == "yard-1"]
        spans = alarm_spans(events, math.inf)
        if not spans or spans[-1][1] < math.inf:
            return None
        return (spans[-1][0] - site.at(start) / 1000) / DAY

    def calls_ageing_drift(self, seed: int) -> bool:
        """One sensor's resistance moves by 20% in a month, either way: drift, and no leak."""
        fraction = 0.2 if seed % 5 < 3 else -0.2
        site = self._zone(seed, [Ageing("yard-1", 3 * DAY, MONTH, fraction=fraction)])
        events = _run(site, MONTH + 6 * DAY)
        return bool(raised(events, Kind.DRIFT, "yard-1")) and not raised(events, Kind.LEAK)

    def month_in_a_kitchen(self, seed: int) -> tuple[int, int, bool]:
        """False alarms on air quality and on methane, and whether a leak at dinner is caught."""
        dinner = 20 * DAY + 19 * HOUR
        zone = Zone("kitchen", 3, KITCHEN, exposure=0.3, occupied=True, pollution=self.pollution)
        site = Site(seed, [zone], [Leak("kitchen-1", dinner, 30 * MINUTE, ppm=60)])
        alarms = raised(_run(site, MONTH), Kind.LEAK)
        during = [each for each in alarms if site.at(dinner) <= each.time < site.at(dinner + HOUR)]
        channels = [each.causes[0].channel for each in alarms if each not in during]
        on_methane = channels.count("ch4_ppm")
        caught = any(each.time < site.at(dinner + 5 * MINUTE) for each in during)
        return len(channels) - on_methane, on_methane, caught
