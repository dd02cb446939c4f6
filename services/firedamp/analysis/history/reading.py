"""Goes through history a few devices at a time, so that memory does not grow with the readings.

History is first read as averages. Only the minutes around an exposure are read again in detail.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from firedamp.analysis.arrays import Floats
from firedamp.analysis.history.device import Exposure, Study, measure, study_device
from firedamp.analysis.parallel import run_each
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS

Averages = Callable[[DeviceKey, int, int, int], Readings]
"""A device's readings from a start to an end, averaged over a step. All are in milliseconds."""

_STEPS_MS = (1_000, 2_000, 5_000, 10_000, 20_000, 60_000)
_FINE_ROWS = 10_080
_CHUNK_MS = 7 * DAY_MS
_DETAIL_ROWS = 2_000
_DETAIL_MARGIN_MS = 120_000
_DEVICES_AT_ONCE = 16
_SAMPLE_ROWS = 4_000
_MEASURED_PER_DEVICE = 500


@dataclass(frozen=True)
class Measured:
    exposure: Exposure
    features: Floats
    """Features by channels. The first row is the steady state."""


@dataclass(frozen=True)
class DeviceHistory:
    study: Study
    model: str | None
    zone: str | None
    measured: list[Measured]
    """Its latest exposures, if it has channels enough to tell one gas from another."""


def read_histories(
    averages: Averages,
    devices: Sequence[DeviceKey],
    inventory: Inventory,
    start_ms: int,
    end_ms: int,
) -> Iterator[DeviceHistory | None]:
    """Yield for each device in turn. None stands for one with too few gas readings."""
    sample_rows = max(5, _SAMPLE_ROWS // max(len(devices), 1))
    for first in range(0, len(devices), _DEVICES_AT_ONCE):
        tasks = []
        for device in devices[first : first + _DEVICES_AT_ONCE]:
            history = _overview(averages, device, start_ms, end_ms)
            roles = {channel: inventory.role(device, channel) for channel in history.channels}
            tasks.append((history, roles, sample_rows))
        for study in run_each(study_device, tasks):
            if study is None:
                yield None
                continue
            profile = inventory.device(study.device)
            model, zone = (profile.model, profile.zone) if profile else (None, None)
            yield DeviceHistory(study, model, zone, _measure_all(averages, study, start_ms, end_ms))


def _overview(averages: Averages, device: DeviceKey, start_ms: int, end_ms: int) -> Readings:
    """By the minute, or finer where the device has reported for less than a week."""
    step_ms = _step_for(end_ms - start_ms)
    history = _in_chunks(averages, device, start_ms, end_ms, step_ms)
    finer_ms = _step_for(len(history) * step_ms)
    if len(history) and 4 * finer_ms < step_ms:
        return _in_chunks(averages, device, start_ms, end_ms, finer_ms)
    return history


def _step_for(length_ms: int) -> int:
    return next((step for step in _STEPS_MS if length_ms <= step * _FINE_ROWS), _STEPS_MS[-1])


def _in_chunks(
    averages: Averages, device: DeviceKey, start_ms: int, end_ms: int, step_ms: int
) -> Readings:
    starts = range(start_ms - start_ms % step_ms, end_ms, _CHUNK_MS)
    chunks = [
        averages(device, max(start, start_ms), min(start + _CHUNK_MS, end_ms), step_ms)
        for start in starts
    ]
    channels = sorted({channel for chunk in chunks for channel in chunk.channels})
    blocks = [np.full((len(chunk), len(channels)), np.nan) for chunk in chunks]
    for block, chunk in zip(blocks, chunks, strict=True):
        block[:, [channels.index(channel) for channel in chunk.channels]] = chunk.values
    times = np.concatenate([chunk.times for chunk in chunks])
    return Readings.of_device(device, channels, times, np.concatenate(blocks))


def _measure_all(averages: Averages, study: Study, start_ms: int, end_ms: int) -> list[Measured]:
    if len(study.channels) < 2:
        return []
    margin_ms = max(_DETAIL_MARGIN_MS, 5 * study.interval_ms)
    # The readings for one exposure stop short of its neighbours.
    ends = [start_ms, *(each.end_ms for each in study.exposures)]
    starts = [*(each.start_ms for each in study.exposures), end_ms]
    measured = []
    for index, exposure in list(enumerate(study.exposures))[-_MEASURED_PER_DEVICE:]:
        if not exposure.onset_seen:
            continue
        first = max(exposure.start_ms - margin_ms, ends[index])
        last = min(exposure.end_ms + margin_ms, starts[index + 1])
        step_ms = 1_000 * max(1, -((first - last) // (1_000 * _DETAIL_ROWS)))
        features = measure(study, exposure, averages(study.device, first, last, step_ms))
        if features is not None:
            measured.append(Measured(exposure, features))
    return measured
