"""Signals and baselines over a whole recording, thinned to what a chart can show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from firedamp.alarms.panel import AlarmPanel
from firedamp.domain.readings import Readings
from firedamp_schemas.names import DeviceKey

STEPS = 1000
LOW, HIGH, LAST, BASELINE, THRESHOLD = range(5)


def _empty() -> NDArray[np.float64]:
    return np.full((5, STEPS), np.nan)


@dataclass
class Trace:
    """A device's channels. Each step keeps its extremes, so that no spike is averaged away."""

    key: DeviceKey
    channels: dict[str, NDArray[np.float64]] = field(default_factory=dict)


def follow(
    batches: Iterable[Readings],
    panel: AlarmPanel,
    keys: Sequence[DeviceKey],
    edges_ms: NDArray[np.int64],
) -> list[Trace]:
    """Run these devices' readings through the detector, and look at it after every step."""
    traces = {key: Trace(key) for key in keys}
    for whole in batches:
        batch = whole[np.array([key in traces for key in whole.devices])[whole.device_index]]
        for step, (start, end) in enumerate(pairwise(np.searchsorted(batch.times, edges_ms))):
            if start < end:
                piece = batch[start:end]
                panel.observe(piece)
                for readings in piece.by_device():
                    _record(traces[readings.devices[0]], readings, panel, step)
    return list(traces.values())


def _record(trace: Trace, readings: Readings, panel: AlarmPanel, step: int) -> None:
    lows, highs = np.fmin.reduce(readings.values), np.fmax.reduce(readings.values)
    states = panel.state(trace.key).channels
    for name, low, high in zip(readings.channels, lows, highs, strict=True):
        if state := states.get(name):
            if name not in trace.channels:
                trace.channels[name] = _empty()
            figures = trace.channels[name][:, step]
            figures[LOW], figures[HIGH] = np.fmin(figures[LOW], low), np.fmax(figures[HIGH], high)
            figures[LAST:] = state.value, state.baseline, state.threshold
