"""The tables that hold every device's numbers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from firedamp.detection.findings import NONE
from firedamp.detection.kernels import layout
from firedamp.detection.kernels.layout import Record, Table
from firedamp.domain.setpoints import Description

_PREPARED_BYTES = 8_000_000


class Pool:
    """A table that grows as its rows are taken, and reuses those that are given back."""

    def __init__(self, dtype: np.dtype[np.void]) -> None:
        self.size = 0
        self._free: list[int] = []
        self._use(np.zeros(16, dtype))

    def _use(self, table: Table) -> None:
        self.table = table
        # NumPy copies records field by field, and bytes all at once.
        self.bytes = table.view(np.uint8).reshape(len(table), -1)
        self._columns: dict[str, NDArray[Any]] = {}

    def __getitem__(self, row: int) -> Record:
        return self.table[row]

    def read(self, place: int | tuple[int, ...], path: str) -> Any:
        """One number of a field such as `live.phase`, far sooner than a record gives it."""
        if path not in self._columns:
            column: NDArray[Any] = self.table
            for name in path.split("."):
                column = column[name]
            self._columns[path] = column
        return self._columns[path].item(place)

    @property
    def used(self) -> Table:
        return self.table[: self.size]

    def take(self) -> int:
        if self._free:
            return self._free.pop()
        if self.size == len(self.table):
            old = self.bytes
            self._use(np.zeros(2 * self.size, self.table.dtype))
            self.bytes[: self.size] = old
        self.size += 1
        return self.size - 1

    def copy_from(self, other: Self) -> None:
        """Take the rows that another has in use, for reading."""
        self._fit(other)
        self.size = other.size
        self.bytes[: self.size] = other.bytes[: self.size]

    def prepare_for(self, other: Self) -> bool:
        """Write to a little more of the memory that a copy needs. True once none of it is new."""
        self._fit(other)
        start = self.size
        self.size = min(other.size, start + _PREPARED_BYTES // self.table.itemsize)
        self.bytes[start : self.size] = 0
        return self.size == other.size

    def _fit(self, other: Self) -> None:
        if len(self.table) < other.size:
            self._use(np.zeros(len(other.table), other.table.dtype))
            self.size = 0

    def give_back(self, row: int) -> None:
        self.bytes[row] = 0
        self._free.append(row)


@dataclass(slots=True)
class Channel:
    """One channel of one device, and its rows in the tables."""

    name: str
    description: Description
    device: int
    gauge: int
    track: int
    dose: int


class Tables:
    def __init__(self) -> None:
        self.devices, self.gateways = Pool(layout.DEVICE), Pool(layout.GATEWAY)
        self.gauges, self.tracks = Pool(layout.GAUGE), Pool(layout.TRACK)
        self.doses, self.groups = Pool(layout.DOSE), Pool(layout.GROUP)
        self.settings = np.zeros(1, layout.RULES)
        self.rules: Record = self.settings[0]

    @property
    def size_bytes(self) -> int:
        pools = self.devices, self.gauges, self.tracks, self.doses, self.groups
        return sum(pool.size * pool.table.itemsize for pool in pools)

    def copy_from(self, other: Self) -> None:
        """Take another's numbers as they are now, for reading."""
        self.settings[:] = other.settings
        for ours, theirs in zip(self._pools(), other._pools(), strict=True):
            ours.copy_from(theirs)

    def prepare_for(self, other: Self) -> bool:
        return all(map(Pool.prepare_for, self._pools(), other._pools()))

    def _pools(self) -> list[Pool]:
        return [part for part in vars(self).values() if isinstance(part, Pool)]

    def rows_of(self, channel: Channel) -> dict[str, tuple[Pool, int]]:
        rows = {
            "gauge": (self.gauges, channel.gauge),
            "track": (self.tracks, channel.track),
            "dose": (self.doses, channel.dose),
        }
        return {name: (pool, row) for name, (pool, row) in rows.items() if row != NONE}
