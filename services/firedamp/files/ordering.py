"""Puts any number of readings in time order within bounded memory, with one row to a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firedamp.domain.errors import FiredampError
from firedamp.domain.readings import Readings
from firedamp_schemas.names import DeviceKey

Rows = NDArray[np.float64]
"""Each row is a time, a device's number and its values."""

TIME, DEVICE, VALUES = 0, 1, slice(2, None)

_CHUNK_CELLS = 250_000
_MARK_EVERY = 32
_IN_MEMORY_BYTES = 8_000_000


class _Run(NamedTuple):
    offset: int
    rows: int
    width: int


class Sorter:
    """Keeps sorted runs in a scratch file, then gathers one span of time after another."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._runs: list[_Run] = []
        self._marks: list[NDArray[np.float64]] = []
        self.count = 0
        self.moved = 0
        """How many rows the latest pass moved off a time that their device had already used."""

    def add(self, rows: Rows) -> None:
        """Later rows may have more columns than earlier ones."""
        rows = _in_time_order(rows)
        self._runs.append(_Run(self._scratch.tell(), *rows.shape))
        self._scratch.write(rows.data)
        self._marks.append(rows[::_MARK_EVERY, TIME].copy())
        self.count += len(rows)

    def chunks(self) -> Iterator[Rows]:
        """Rows of equal time stay in the order in which they were added."""
        self.moved = 0
        width = max(run.width for run in self._runs)
        step = max(1, _CHUNK_CELLS // width // _MARK_EVERY)
        ends = np.append(np.unique(np.sort(np.concatenate(self._marks))[step::step]), np.inf)
        pieces: list[list[tuple[_Run, int, int]]] = [[] for _ in ends]
        for run in self._runs:
            cuts = np.searchsorted(self._read(run, 0, run.rows, run.width)[:, TIME], ends)
            for span, (start, stop) in enumerate(pairwise([0, *cuts.tolist()])):
                if start < stop:
                    pieces[span].append((run, start, stop))

        carried = np.empty((0, width))
        for end, span_pieces in zip(ends, pieces, strict=True):
            rows = np.concatenate([carried, *(self._read(*piece, width) for piece in span_pieces)])
            rows = self._one_row_to_a_time(_in_time_order(rows))
            ready, carried = np.split(rows, [np.searchsorted(rows[:, TIME], end)])
            if len(ready):
                yield ready

    def readings(self, devices: Iterable[DeviceKey], channels: Iterable[str]) -> Iterator[Readings]:
        """The chunks as batches, given the names that the numbers and columns stand for."""
        names = tuple(devices), tuple(channels)
        for rows in self.chunks():
            index, times = rows[:, DEVICE].astype(np.int32), rows[:, TIME].astype(np.int64)
            yield Readings(*names, index, times, rows[:, VALUES].copy())

    def mixes_devices(self) -> bool:
        """Whether so many rows clash that one name probably covers several devices."""
        return any(self.moved > self.count / 20 for _ in self.chunks())

    def _read(self, run: _Run, start: int, stop: int, width: int) -> Rows:
        row_bytes = run.width * 8
        self._scratch.seek(run.offset + start * row_bytes)
        rows = np.frombuffer(self._scratch.read((stop - start) * row_bytes)).reshape(-1, run.width)
        if run.width < width:
            return np.pad(rows, ((0, 0), (0, width - run.width)), constant_values=np.nan)
        return rows

    def _one_row_to_a_time(self, rows: Rows) -> Rows:
        """Merge a device's rows of one time if they agree, and else set them 1 ms apart."""
        order = np.argsort(rows[:, DEVICE].astype(np.int32), kind="stable")
        times, devices = rows[order, TIME], rows[order, DEVICE]
        is_first = np.append(True, (np.diff(times) != 0) | (np.diff(devices) != 0))
        if is_first.all():
            return rows

        grouped, starts = rows[order], np.flatnonzero(is_first)
        highest = np.fmax.reduceat(grouped, starts)
        agree = np.asarray(~(np.fmin.reduceat(grouped, starts) < highest).any(axis=1))
        grouped[starts[agree]] = highest[agree]
        kept = is_first | ~agree[np.cumsum(is_first) - 1]
        grouped, order = grouped[kept], order[kept]
        self.moved += len(grouped) - len(starts)
        if not agree.all():
            for own in np.split(grouped, np.flatnonzero(np.diff(grouped[:, DEVICE])) + 1):
                steps = np.arange(len(own))
                own[:, TIME] = np.maximum.accumulate(own[:, TIME] - steps) + steps
        settled: Rows = grouped[np.lexsort((order, grouped[:, TIME]))]
        return settled


@contextmanager
def open_sorter() -> Iterator[Sorter]:
    try:
        with SpooledTemporaryFile(_IN_MEMORY_BYTES) as scratch:
            yield Sorter(scratch)
    except OSError as error:
        raise FiredampError(f"cannot sort in {gettempdir()}: {error.strerror}") from error


def _in_time_order(rows: Rows) -> Rows:
    if (np.diff(rows[:, TIME]) >= 0).all():
        return rows
    return rows[np.argsort(rows[:, TIME], kind="stable")]
