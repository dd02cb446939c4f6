"""Readings reduced to one row for each step of time, where no database does it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firedamp.domain.readings import Readings
from firedamp_schemas.names import DeviceKey


class Steps(NamedTuple):
    mean: Readings
    least: Readings
    greatest: Readings


class _Tally(NamedTuple):
    """Each table has a row for each time, and a column for each channel."""

    times: NDArray[np.int64]
    channels: tuple[str, ...]
    present: NDArray[np.int64]
    total: NDArray[np.float64]
    least: NDArray[np.float64]
    greatest: NDArray[np.float64]


def reduce_to_steps(device: DeviceKey, chunks: Iterable[Readings], step_ms: int) -> Steps:
    """The chunks come in time order. A step may span several, and their channels may differ."""
    tallies = [_tally(chunk, step_ms) for chunk in chunks]
    channels = sorted({channel for tally in tallies for channel in tally.channels})
    times = np.unique(np.concatenate([np.empty(0, np.int64), *(one.times for one in tallies)]))
    count, total = np.zeros((2, len(times), len(channels)))
    least, greatest = np.full((2, len(times), len(channels)), np.nan)
    for tally in tallies:
        columns = np.searchsorted(channels, tally.channels)
        cells = np.ix_(times.searchsorted(tally.times), columns)
        count[cells] += tally.present
        total[cells] += tally.total
        least[cells] = np.fmin(least[cells], tally.least)
        greatest[cells] = np.fmax(greatest[cells], tally.greatest)
    tables = total / np.where(count, count, np.nan), least, greatest
    return Steps(*(Readings.of_device(device, channels, times, table) for table in tables))


def _tally(chunk: Readings, step_ms: int) -> _Tally:
    times, starts = np.unique(chunk.times - chunk.times % step_ms, return_index=True)
    present = ~np.isnan(chunk.values)
    return _Tally(
        times,
        chunk.channels,
        np.add.reduceat(present, starts, dtype=np.int64),
        np.add.reduceat(np.where(present, chunk.values, 0), starts),
        np.fmin.reduceat(chunk.values, starts),
        np.fmax.reduceat(chunk.values, starts),
    )
