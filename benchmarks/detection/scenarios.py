"""Simulated sites, on which the truth is known for months. Each function runs one seed."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from benchmarks.detection.recordings import detect
from benchmarks.detection.scoring import alarm_spans
from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.detection.detector import Part
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.simulator.events import DAY, HOUR, MINUTE, Ageing, Event, Leak, PowerCut
from firedamp.simulator.sensors import CARBON_MONOXIDE, COARSE, KITCHEN, METHANE, RESISTANCE
from firedamp.simulator.site import Site, Zone
from firedamp_schemas.alarms import AlarmEvent, Change, Kind
from firedamp_schemas.names import DeviceKey

MONTH = 30 * DAY
SENSORS = 4
_START_MS = 1_800_000_000_000
_SENSOR = DeviceKey("site", "device")
_OXIDES = (METHANE, RESISTANCE, COARSE)


def _run(site: Site, duration_s: float, without: Part | None) -> list[AlarmEvent]:
    return detect(site.batches(duration_s), site.inventory, without)


def _zone(seed: int, events: Sequence[Event]) -> Site:
    """Metal-oxide sensors of a model, and in an exposure to weather, that vary with the seed."""
    return Site(seed, [Zone("yard", SENSORS, _OXIDES[seed % 3], (1.0, 0.3)[seed % 2])], events)


def raised(events: Sequence[AlarmEvent], kind: Kind, device: str | None = None) -> list[AlarmEvent]:
    return [
        event
        for event in events
        if event.kind is kind and event.event is Change.RAISED and device in {None, event.device}
    ]


def false_leaks(seed: int, without: Part | None = None) -> list[AlarmEvent]:
    """A month of weather and ageing on new sensors, of which three lose their power for a time."""
    zone = Zone("yard", SENSORS, (*_OXIDES, CARBON_MONOXIDE)[seed % 4], (1.0, 1.0, 0.3)[seed % 3])
    cuts = [
        PowerCut("yard-1", 5 * DAY, 3 * MINUTE, every_s=6.1 * DAY),
        PowerCut("yard-2", 9 * DAY, 5 * HOUR),
        PowerCut("yard-3", 14 * DAY, 3 * DAY),
    ]
    return raised(_run(Site(seed, [zone], cuts, new=True), MONTH, without), Kind.LEAK)


def holds_a_steady_leak(seed: int, without: Part | None = None) -> bool:
    """One alarm for all seven days of a 60 ppm leak, which clears within an hour of its end."""
    start, end = 3 * DAY, 10 * DAY
    site = _zone(seed, [Leak("yard-1", start, end - start, ppm=60, burstiness=0)])
    events = [event for event in _run(site, end + DAY, without) if event.device == "yard-1"]
    spans = [
        (a - site.at(0) / 1000, b - site.at(0) / 1000) for a, b in alarm_spans(events, math.inf)
    ]
    return len(spans) == 1 and spans[0][0] < start + 5 * MINUTE and end < spans[0][1] < end + HOUR


def days_to_report_a_growing_leak(seed: int, without: Part | None = None) -> float | None:
    """A leak grows to 100 ppm over 14 days. None unless a leak alarm stands a week after that."""
    start = 5 * DAY
    site = _zone(seed, [Leak("yard-1", start, ppm=100, growth_s=14 * DAY, burstiness=0)])
    events = [event for event in _run(site, start + 21 * DAY, without) if event.device == "yard-1"]
    spans = alarm_spans(events, math.inf)
    if not spans or spans[-1][1] < math.inf:
        return None
    return (spans[-1][0] - site.at(start) / 1000) / DAY


def calls_ageing_drift(seed: int, without: Part | None = None) -> bool:
    """One sensor's resistance moves by 20% in a month, either way: drift, and no leak."""
    fraction = 0.2 if seed % 5 < 3 else -0.2
    site = _zone(seed, [Ageing("yard-1", 3 * DAY, MONTH, fraction=fraction)])
    events = _run(site, MONTH + 6 * DAY, without)
    return bool(raised(events, Kind.DRIFT, "yard-1")) and not raised(events, Kind.LEAK)


def month_in_a_kitchen(seed: int, without: Part | None = None) -> tuple[int, int, bool]:
    """False alarms on air quality and on methane, and whether a leak at dinner is caught."""
    dinner = 20 * DAY + 19 * HOUR
    zone = Zone("kitchen", 3, KITCHEN, exposure=0.3, occupied=True)
    site = Site(seed, [zone], [Leak("kitchen-1", dinner, 30 * MINUTE, ppm=60)])
    alarms = raised(_run(site, MONTH, without), Kind.LEAK)
    during = [each for each in alarms if site.at(dinner) <= each.time < site.at(dinner + HOUR)]
    channels = [each.causes[0].channel for each in alarms if each not in during]
    on_methane = channels.count("ch4_ppm")
    caught = any(each.time < site.at(dinner + 5 * MINUTE) for each in during)
    return len(channels) - on_methane, on_methane, caught


def _each_minute(signal: NDArray[np.float64]) -> Readings:
    times = _START_MS + 60_000 * np.arange(len(signal))
    return Readings.of_device(_SENSOR, ["gas"], times, signal)


def false_leaks_from_dips(seed: int, without: Part | None = None) -> int:
    """A month in which the reading sinks by a third for an hour, every three days."""
    dips = np.arange(round(MONTH / MINUTE)) % 4320 >= 4260
    signal = np.random.default_rng(seed).normal(100 - 33 * dips, 1)
    return len(raised(detect([_each_minute(signal)], without=without), Kind.LEAK))


def bias_from_puffs(seed: int, without: Part | None = None) -> float:
    """How far lone puffs in a seventh of the readings lift the baseline, in units of the noise."""
    random, minutes = np.random.default_rng(seed), np.arange(round(7 * DAY / MINUTE))
    puffs = (minutes > 1440) * (minutes % 7 == 0) * random.uniform(5, 30, len(minutes))
    panel = AlarmPanel(DetectionConfig(), Inventory(), without=without)
    baselines = []
    for hour in _each_minute(random.normal(100 + puffs, 1)).chunks(60):
        panel.observe(hour)
        baselines.append(panel.state(_SENSOR).channels["gas"].baseline)
    return float(np.mean(baselines[48:]) - 100)
