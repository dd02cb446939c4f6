"""Gathers the rows of many messages into a few batches, in the order in which they came."""

import math
from collections.abc import Iterator, Sequence
from struct import Struct

import numpy as np

from firedamp.domain.readings import Readings
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.readings import MAX_CHANNELS

# A batch has a column for every channel of every device in it, so its size needs a bound.
_MAX_CELLS = 1_000_000


class Columns:
    """A list of channels, and the packing of a time and their values as doubles.

    Packing checks the count and type of a row's values in one call, and the packed rows of many
    messages join into an array without a second visit.
    """

    __slots__ = ("names", "pack", "row_bytes")

    def __init__(self, names: tuple[str, ...]) -> None:
        packing = Struct(f"{len(names) + 1}d")
        self.names = names
        self.pack = packing.pack
        self.row_bytes = packing.size


Part = tuple[DeviceKey, Columns, bytes]
"""One message's packed rows."""


def row_values(part: Part, row: int) -> dict[str, float]:
    """The values that one of a message's rows has, by channel."""
    _, columns, packed = part
    cells = np.frombuffer(packed).reshape(-1, len(columns.names) + 1)[row, 1:].tolist()
    pairs = zip(columns.names, cells, strict=True)
    return {name: value for name, value in pairs if math.isfinite(value)}


def assemble(parts: Sequence[Part]) -> list[Readings]:
    """Make batches, without infinite values and without rows that have no value."""
    batches = (_join(run) for run in _runs(parts))
    return [batch for batch in batches if len(batch)]


def _runs(parts: Sequence[Part]) -> Iterator[Sequence[Part]]:
    """Cut wherever a batch would otherwise grow too wide or too large."""
    start = rows = 0
    channels: set[str] = set()
    previous = None
    for position, (_, columns, packed) in enumerate(parts):
        if columns is not previous:
            channels.update(columns.names)
            previous = columns
        added = len(packed) // columns.row_bytes
        rows += added
        if (len(channels) > MAX_CHANNELS or rows * len(channels) > _MAX_CELLS) and position:
            yield parts[start:position]
            start, rows, channels = position, added, set(columns.names)
    if parts:
        yield parts[start:]


def _join(parts: Sequence[Part]) -> Readings:
    keys, layouts, packed = zip(*parts, strict=True)
    devices = dict.fromkeys(keys)
    if len(devices) == len(keys):
        device_of_part = np.arange(len(keys), dtype=np.int32)
    else:
        places = {key: index for index, key in enumerate(devices)}
        device_of_part = np.fromiter(map(places.__getitem__, keys), np.int32, len(parts))
    distinct = {columns: index for index, columns in enumerate(dict.fromkeys(layouts))}
    names = dict.fromkeys(name for columns in distinct for name in columns.names)
    channels = {name: index for index, name in enumerate(names)}
    cells = np.frombuffer(b"".join(packed))
    part_bytes = np.fromiter(map(len, packed), np.intp, len(parts))

    if len(distinct) == 1:
        row_counts = part_bytes // layouts[0].row_bytes
        table = cells.reshape(-1, len(channels) + 1)
        times, values = table[:, 0], table[:, 1:].copy()
    else:
        layout_of_part = np.fromiter(map(distinct.__getitem__, layouts), np.intp, len(parts))
        row_bytes = np.array([columns.row_bytes for columns in distinct])[layout_of_part]
        row_counts = part_bytes // row_bytes
        widths = np.repeat(row_bytes // cells.itemsize, row_counts)
        starts = np.cumsum(widths) - widths
        layout_of_row = np.repeat(layout_of_part, row_counts)
        times, values = cells[starts], np.full((len(starts), len(channels)), np.nan)
        for columns, index in distinct.items():
            rows = np.flatnonzero(layout_of_row == index)[:, np.newaxis]
            sources = starts[rows] + np.arange(1, len(columns.names) + 1)
            values[rows, [channels[name] for name in columns.names]] = cells[sources]

    batch = Readings(
        tuple(devices),
        tuple(channels),
        np.repeat(device_of_part, row_counts),
        np.rint(times).astype(np.int64),
        values,
    )
    finite = np.isfinite(values)
    if finite.all():
        return batch
    values[~finite] = np.nan
    return batch[np.flatnonzero(finite.any(axis=1))]
