"""The batch of NumPy columns in which readings cross every boundary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

from firedamp_schemas.names import DeviceKey

_as_device_key = partial(tuple.__new__, DeviceKey)  # This is twice as fast as calling the class.


@dataclass(frozen=True, slots=True, eq=False)
class Readings:
    """Readings of any number of devices, one to a row, in the order in which they came.

    Whoever makes a batch has checked its names and times, and has left out infinite values and
    rows with no value at all.
    """

    devices: tuple[DeviceKey, ...]
    channels: tuple[str, ...]
    device_index: NDArray[np.int32]
    """For each row, its device's position in `devices`."""
    times: NDArray[np.int64]
    """Epoch milliseconds."""
    values: NDArray[np.float64]
    """Rows by channels; NaN where a reading lacks that channel."""

    @classmethod
    def of_device(
        cls, device: DeviceKey, channels: Sequence[str], times: ArrayLike, values: ArrayLike
    ) -> Self:
        times = np.asarray(times, np.int64)
        values = np.asarray(values, np.float64).reshape(len(times), len(channels))
        return cls((device,), tuple(channels), np.zeros(len(times), np.int32), times, values)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | NDArray[np.integer] | NDArray[np.bool_]) -> "Readings":
        return Readings(
            self.devices,
            self.channels,
            self.device_index[rows],
            self.times[rows],
            self.values[rows],
        )

    def chunks(self, size: int) -> Iterator["Readings"]:
        for start in range(0, len(self), size):
            yield self[start : start + size]

    def by_device(self) -> Iterator["Readings"]:
        """Yield one batch for each device that has rows, with only the channels that it reports."""
        if not len(self):
            return
        order = np.argsort(self.device_index, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(self.device_index[order])) + 1):
            values = self.values[rows]
            reported = np.flatnonzero(~np.isnan(values).all(axis=0))
            yield Readings.of_device(
                self.devices[self.device_index[rows[0]]],
                [self.channels[column] for column in reported],
                self.times[rows],
                values[:, reported],
            )

    def to_payload(self, message_id: str | None = None, part: slice = slice(None)) -> bytes:
        """The MQTT payload of some rows, which are all of one device."""
        rows = zip(self.times[part].tolist(), self.values[part].tolist(), strict=True)
        body = {"channels": self.channels, "rows": [[time, *values] for time, values in rows]}
        return orjson.dumps({"id": message_id} | body if message_id else body)

    def to_bytes(self) -> bytes:
        """A line of JSON with the names, then the three arrays in little-endian order."""
        header = orjson.dumps([len(self), self.devices, self.channels], default=list)
        arrays = (
            self.times.astype("<i8", copy=False),
            self.values.astype("<f8", copy=False),
            self.device_index.astype("<i4", copy=False),
        )
        return b"".join((header, b"\n", *(array.tobytes() for array in arrays)))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        header, _, body = data.partition(b"\n")
        rows, devices, channels = orjson.loads(header)
        buffer = bytearray(body)  # Writable, since numba compiles anew for read-only arrays.
        times = np.frombuffer(buffer, "<i8", rows)
        values = np.frombuffer(buffer, "<f8", rows * len(channels), times.nbytes)
        device_index = np.frombuffer(buffer, "<i4", rows, times.nbytes + values.nbytes)
        return cls(
            tuple(map(_as_device_key, devices)),
            tuple(channels),
            device_index,
            times,
            values.reshape(rows, len(channels)),
        )
