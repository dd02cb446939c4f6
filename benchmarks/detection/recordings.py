"""The public recordings, and altered copies that stand in for other sensors, scales and rates."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.detection.scoring import Score, Truth, alarm_spans, score
from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.detection.detector import Part
from firedamp.detection.tuning import Tuning
from firedamp.domain.channels import role_of
from firedamp.domain.inventory import DeviceProfile, Inventory
from firedamp.domain.readings import Readings
from firedamp.files.options import RecordingOptions
from firedamp.files.recording import read_recording
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.times import HOUR_MS

Floats = NDArray[np.float64]
RELEASES = ("metec", "figaro", "orebro-01", "orebro-03", "orebro-05", "orebro-07", "orebro-09")


def load(folder: Path) -> Readings:
    chunks = list(read_recording(folder / "readings.csv", RecordingOptions(), Inventory()))
    columns = ("device_index", "times", "values")
    joined = {name: np.concatenate([getattr(each, name) for each in chunks]) for name in columns}
    return replace(chunks[0], **joined)


def detect(
    batches: Iterable[Readings],
    inventory: Inventory | None = None,
    without: Part | None = None,
    tuning: Tuning | None = None,
    sensitivity: float = 1.0,
) -> list[AlarmEvent]:
    config, inventory = DetectionConfig(sensitivity=sensitivity), inventory or Inventory()
    panel = AlarmPanel(config, inventory, recorded=True, without=without, tuning=tuning)
    return [event for readings in batches for event in panel.observe(readings)]


def score_recording(readings: Readings, truth: Truth, **options: Any) -> Score:
    """The options are those of `detect`."""
    return score(alarm_spans(detect([readings], **options), truth.recording[1]), truth)


def one_zone(readings: Readings) -> Inventory:
    keys = readings.devices
    return Inventory([DeviceProfile(site=key.site, device=key.device, zone="all") for key in keys])


def _with_gas(readings: Readings, change: Callable[[Floats], Floats]) -> Readings:
    gas = [role_of(channel).watched for channel in readings.channels]
    values = readings.values.copy()
    values[:, gas] = change(values[:, gas])
    return replace(readings, values=values)


def _quiet_range(values: Floats) -> float:
    """About how far clean readings range, judged by the start of the recording."""
    low, high = np.nanpercentile(values[: len(values) // 20], [5, 75])
    return float(high - low)


def _quantised(values: Floats) -> Floats:
    step = _quiet_range(values) / 2
    return np.round(values / step) * step


def _as_resistance(readings: Readings) -> Readings:
    def power_law(values: Floats) -> Floats:
        return 5e4 * np.maximum(values + 4 * _quiet_range(values), 1e-3) ** -0.5

    names = [
        f"s{index}_ohm" if role_of(name).watched else name
        for index, name in enumerate(readings.channels)
    ]
    return replace(_with_gas(readings, power_law), channels=tuple(names))


def _thinned(readings: Readings, every: int) -> Readings:
    return readings[np.unique(readings.times, return_inverse=True)[1] % every == 0]


def _with_gaps(readings: Readings) -> Readings:
    """A fifth of the readings lost, in runs of ten."""
    run = np.unique(readings.times, return_inverse=True)[1] // 10
    lost = np.random.default_rng(0).random((run.max() + 1, len(readings.devices))) < 0.2
    return readings[~lost[run, readings.device_index]]


def _held(readings: Readings) -> Readings:
    """As firmware that shows plumes alone, and otherwise holds a stray value for hours."""
    random, values = np.random.default_rng(0), readings.values.copy()
    spell = 3 * HOUR_MS
    for column in np.flatnonzero([role_of(name).watched for name in readings.channels]):
        quiet = 2 * _quiet_range(values[:, column])
        for device in range(len(readings.devices)):
            rows = readings.device_index == device
            own = values[rows, column]
            excess = own - np.nanmedian(own[: len(own) // 20])
            spells = (readings.times[rows] - readings.times[0] + random.integers(spell)) // spell
            strays = random.uniform(0, quiet, spells.max() + 1)[spells]
            values[rows, column] = np.where(excess > quiet, excess, strays)
    return replace(readings, values=values)


def _without_weather(readings: Readings) -> Readings:
    names = tuple(name for name in readings.channels if role_of(name).watched)
    columns = [readings.channels.index(name) for name in names]
    return replace(readings, channels=names, values=readings.values[:, columns])


ALTERATIONS: dict[str, Callable[[Readings], Readings]] = {
    "scaled by 0.001": lambda readings: _with_gas(readings, lambda values: values / 1000),
    "offset by 1,000": lambda readings: _with_gas(readings, lambda values: values + 1000),
    "centred on zero": lambda readings: _with_gas(
        readings, lambda values: values - np.nanpercentile(values[: len(values) // 20], 40)
    ),
    "coarsely quantised": lambda readings: _with_gas(readings, _quantised),
    "held between plumes": _held,
    "as resistance": _as_resistance,
    "every fifth reading": lambda readings: _thinned(readings, 5),
    "a fifth lost": _with_gaps,
    "no weather channels": _without_weather,
}


def freezes_reported(readings: Readings) -> tuple[int, int]:
    """Of the first channel's freezes of two hours or more: those with a fault by then, and all."""
    seconds = readings.times / 1000
    starts = np.r_[0, np.flatnonzero(np.diff(readings.values[:, 0])) + 1]
    lasts = np.r_[starts[1:], len(seconds)] - 1
    deadlines = seconds[starts][seconds[lasts] - seconds[starts] >= 7200] + 7200
    faults = alarm_spans(detect([readings]), seconds[-1], Kind.FAULT)
    return sum(any(a <= due <= b for a, b in faults) for due in deadlines), len(deadlines)
