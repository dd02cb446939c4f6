"""Ordinary air: is the detector quiet on it, and does it still hear leaks that are added to it?

A channel's *reach* is how far its highest readings (99.9%) lie above its median. An added leak is
twice that, and 3,000 ppm at least for CO2. Alarms count as an operator receives them: one that
already stood catches nothing.
"""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from benchmarks.detection import recordings
from benchmarks.detection.scoring import Span, alarm_spans, read_truth
from firedamp.detection.tuning import DAY, HOUR, MINUTE
from firedamp.domain.channels import role_of
from firedamp.domain.inventory import Inventory
from firedamp.domain.levels import to_level, to_value
from firedamp.domain.readings import Readings
from firedamp_schemas.alarms import GAS_KINDS, AlarmEvent, Change, Kind
from firedamp_schemas.names import DeviceKey

Floats = NDArray[np.float64]
Detect = Callable[[Readings, Inventory], list[AlarmEvent]]
Figures = dict[str, float]

_MONTH = 30 * DAY
_LENGTHS = {"step": 2 * HOUR, "gusts": 2 * HOUR, "ramp": 7 * HOUR, "held": 3 * DAY}
_MOST_LEAKS = 12
_LATER_STARTS = 6
_LEAST_CO2 = 3000.0


@dataclass
class Sensor:
    key: DeviceKey
    rows: NDArray[np.intp]
    seconds: Floats
    weights: Floats
    """The scored time that each reading stands for."""
    interval: float
    reaches: dict[int, float]
    """By column, as levels."""


class Added(NamedTuple):
    sensor: Sensor
    start: float
    end: float


class Air:
    def __init__(self, name: str, readings: Readings, unscored: list[Span]) -> None:
        self.name, self.readings, self._unscored = name, readings, unscored
        counts = np.bincount(readings.device_index)
        self.sensors = [self._sensor(int(n), unscored) for n in np.flatnonzero(counts > 1)]

    @classmethod
    def load(cls, folder: Path) -> Self:
        truth = folder / "truth.csv"
        unscored = read_truth(truth).unscored if truth.exists() else []
        return cls(folder.name, recordings.load(folder), unscored)

    def altered(self, alter: Callable[[Readings], Readings]) -> "Air":
        return Air(self.name, alter(self.readings), self._unscored)

    def later_starts(self) -> list["Air"]:
        """The first week of sensors switched on at other times, or their first 500 readings."""
        times = self.readings.times
        lasts_ms = 1000 * max(7 * DAY, 500 * self.sensors[0].interval)
        starts = times[np.arange(1, _LATER_STARTS + 1) * len(times) // (_LATER_STARTS + 3)]
        weeks = (self.readings[(times >= at) & (times < at + lasts_ms)] for at in starts)
        return [Air(self.name, week, self._unscored) for week in weeks]

    def _sensor(self, number: int, unscored: list[Span]) -> Sensor:
        rows = np.flatnonzero(self.readings.device_index == number)
        seconds = self.readings.times[rows] / 1000
        steps = np.diff(seconds, append=seconds[-1])
        interval = float(np.median(steps))
        weights = np.minimum(steps, 3 * interval) * ~_within(seconds, unscored)
        reaches = {}
        for column, name in enumerate(self.readings.channels):
            levels = to_level(role_of(name), self.readings.values[rows[weights > 0], column])
            if role_of(name).learned and np.isfinite(levels).mean() > 0.5:
                reaches[column] = float(np.ptp(np.nanquantile(levels, [0.5, 0.999])))
        reaches = {column: reach for column, reach in reaches.items() if reach > 0}
        return Sensor(self.readings.devices[number], rows, seconds, weights, interval, reaches)

    def score(self, detect: Detect, seeds: Sequence[int]) -> Figures:
        figures = self.quiet(detect(self.readings, Inventory()))
        for number, shape in enumerate(_LENGTHS):
            results = []
            for seed in seeds:
                readings, leaks = self._with_leaks(shape, np.random.default_rng([seed, number]))
                events = detect(readings, Inventory()) if leaks else []
                results += [(_held if shape == "held" else _caught)(events, one) for one in leaks]
            figures |= {shape: statistics.mean(results)} if results else {}
        return figures

    def quiet(self, events: list[AlarmEvent]) -> Figures:
        totals: Figures = defaultdict(float)
        for sensor in self.sensors:
            own = [event for event in events if event.key == sensor.key]
            for kind in (Kind.LEAK, Kind.DRIFT):
                spans = alarm_spans(own, np.inf, kind)
                totals[f"in {kind}"] += sensor.weights[_within(sensor.seconds, spans)].sum()
            raised = np.array([start for start, _ in alarm_spans(own, np.inf)])
            at = np.searchsorted(sensor.seconds, raised).clip(max=len(sensor.seconds) - 1)
            apart = np.diff(raised[sensor.weights[at] > 0], prepend=-np.inf) > 30 * MINUTE
            totals["nuisance"] += _MONTH * apart.sum()
        watched = sum(sensor.weights.sum() for sensor in self.sensors)
        return {name: total / watched for name, total in totals.items()}

    def _with_leaks(self, shape: str, random: np.random.Generator) -> tuple[Readings, list[Added]]:
        values, leaks = self.readings.values.copy(), list[Added]()
        for sensor in self.sensors:
            if not sensor.reaches or (shape == "gusts" and sensor.interval > 2 * MINUTE):
                continue
            length = max(_LENGTHS[shape], (14 if shape == "ramp" else 4) * sensor.interval)
            for start in list(_places(sensor, length, random))[: 1 if shape == "held" else None]:
                column = list(sensor.reaches)[len(leaks) % len(sensor.reaches)]
                is_co2 = "co2" in self.readings.channels[column]
                size = max(2 * sensor.reaches[column], _LEAST_CO2 * is_co2)
                leaks.append(Added(sensor, start, start + length))
                self._add(values, sensor, column, leaks[-1], size, shape, random)
        return replace(self.readings, values=values), leaks

    def _add(
        self,
        values: Floats,
        sensor: Sensor,
        column: int,
        leak: Added,
        size: float,
        shape: str,
        random: np.random.Generator,
    ) -> None:
        during = _within(sensor.seconds, [(leak.start, leak.end)])
        since, length = sensor.seconds[during] - leak.start, leak.end - leak.start
        if shape == "ramp":
            share = np.minimum(7 / 6 * since / length, 1)
        elif shape == "gusts":
            share = (random.integers(0, 3, 1 + int(length / MINUTE)) == 0)[since.astype(int) // 60]
        else:
            share = -np.expm1(-since / MINUTE)
        role, rows = role_of(self.readings.channels[column]), sensor.rows[during]
        values[rows, column] = to_value(role, to_level(role, values[rows, column]) + size * share)

    def shared_rises(self, detect: Detect, seeds: Sequence[int]) -> list[float]:
        """Which are caught, of steps of half a reach on every channel of devices in one zone."""
        if sum(len(sensor.reaches) for sensor in self.sensors) < 3:
            return []
        first, results = self.sensors[0], []
        zone = recordings.one_zone(self.readings)
        length = max(_LENGTHS["step"], 4 * first.interval)
        for seed in seeds:
            random, values = np.random.default_rng(seed), self.readings.values.copy()
            leaks = [Added(first, at, at + length) for at in _places(first, length, random)]
            for sensor in self.sensors:
                for leak in leaks:
                    for column, reach in sensor.reaches.items():
                        self._add(values, sensor, column, leak, reach / 2, "step", random)
            events = detect(replace(self.readings, values=values), zone)
            results += [
                max(_caught(events, one._replace(sensor=each)) for each in self.sensors)
                for one in leaks
            ]
        return results

    def routines(self, detect: Detect) -> list[float]:
        """Which raise an alarm, of steps of two reaches at one hour on each of 14 days."""
        values, rises, random = self.readings.values.copy(), [], np.random.default_rng(0)
        for sensor in self.sensors:
            (column, reach), *_ = sensor.reaches.items()
            length = max(HOUR, 4 * sensor.interval)
            for first in islice(_places(sensor, length, random), 1):
                for start in first + DAY * np.arange(14):
                    if _within(sensor.seconds, [(start, start + length)]).any():
                        rises.append(Added(sensor, start, start + length))
                        self._add(values, sensor, column, rises[-1], 2 * reach, "step", random)
        events = detect(replace(self.readings, values=values), Inventory())
        return [_caught(events, one) for one in rises]


def _within(seconds: Floats, spans: Sequence[Span]) -> NDArray[np.bool_]:
    flags = np.zeros(len(seconds), np.bool_)
    for start, end in spans:
        flags[slice(*np.searchsorted(seconds, [start, end]))] = True
    return flags


def _places(sensor: Sensor, length: float, random: np.random.Generator) -> Iterator[float]:
    """Starts from the second day on, days apart, at which readings cover a leak."""
    first, last = sensor.seconds[[0, -1]]
    apart = max(2 * DAY + 3 * length, (last - first) / _MOST_LEAKS)
    free = first + DAY * random.uniform(1, 2)
    for start in np.arange(free, last - length, HOUR):
        around = slice(*np.searchsorted(sensor.seconds, [start - HOUR, start + length]))
        if start >= free and sensor.weights[around].sum() >= 0.9 * (length + HOUR):
            yield float(start)
            free = start + apart + DAY * random.random()


def _caught(events: list[AlarmEvent], leak: Added) -> float:
    return any(
        event.key == leak.sensor.key
        and event.kind in GAS_KINDS
        and event.event in {Change.RAISED, Change.ESCALATED}
        and leak.start <= event.time / 1000 <= leak.end
        for event in events
    )


def _held(events: list[AlarmEvent], leak: Added) -> float:
    own = [event for event in events if event.key == leak.sensor.key]
    spans = [span for kind in GAS_KINDS for span in alarm_spans(own, np.inf, kind)]
    during = leak.sensor.seconds[_within(leak.sensor.seconds, [(leak.start, leak.end)])]
    return float(_within(during, spans).mean())


def mean_of(scores: Sequence[Figures]) -> Figures:
    """Each recording counts once, so that no long one outweighs the others."""
    names = dict.fromkeys(name for figures in scores for name in figures)
    return {name: statistics.mean(one[name] for one in scores if name in one) for name in names}


def left_out(candidates: Sequence[Sequence[Figures]]) -> list[Figures]:
    """Each recording's figures, under the candidate tuning that does best on all the others."""

    def loss(scores: Sequence[Figures], without: int) -> float:
        """One nuisance alarm a month weighs as much as one leak in ten that is missed."""
        others = mean_of([*scores[:without], *scores[without + 1 :]])
        return others["nuisance"] - 10 * statistics.mean(others[shape] for shape in _LENGTHS)

    return [
        min(
            (loss(scores, index), number, scores[index]) for number, scores in enumerate(candidates)
        )[2]
        for index in range(len(candidates[0]))
    ]
