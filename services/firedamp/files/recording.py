"""Reads a recording: a table with a time, optionally a site and a device, and channels."""

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from firedamp.domain.channels import Role
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.domain.text import quoted
from firedamp.files.channel_columns import ChannelColumns, field_and_value_columns
from firedamp.files.options import RecordingOptions
from firedamp.files.ordering import Rows, Sorter, open_sorter
from firedamp.files.recording_columns import (
    KEY_COLUMNS,
    DeviceColumns,
    row_number_columns,
)
from firedamp.files.tables.intervals import IntervalCounter
from firedamp.files.tables.rows import Chunk
from firedamp.files.tables.table import TableFile
from firedamp.files.tables.times import TimeReader

__all__ = ["RecordingOptions", "read_recording"]


def read_recording(
    path: Path,
    options: RecordingOptions | None = None,
    inventory: Inventory | None = None,
    *,
    needs_gas: bool = True,
    needs_zone: bool = False,
) -> Iterator[Readings]:
    """Yield chunks in time order, all with the same devices and channels.

    The whole file is checked before the first chunk comes. `needs_gas` refuses a file in which
    nothing would be watched, and `needs_zone` refuses to take times with no zone as UTC.
    """
    options = options or RecordingOptions()
    inventory = options.with_roles(inventory or Inventory())
    recording = _Recording(
        TableFile(path, options, is_log=True), options, inventory, needs_zone=needs_zone
    )
    with open_sorter() as sorter:
        for chunk in recording.table.chunks():
            if len(rows := recording.read(chunk)):
                sorter.add(rows)
        recording.check(sorter, needs_gas=needs_gas)
        yield from sorter.readings(recording.devices.keys, recording.channels.names)
    if sorter.moved:
        recording.table.note(
            f"{sorter.moved:,} readings repeat their device's time with other values, "
            "and were set a millisecond apart"
        )


class _Recording:
    def __init__(
        self, table: TableFile, options: RecordingOptions, inventory: Inventory, *, needs_zone: bool
    ) -> None:
        self.table = table
        self._options = options
        self._inventory = inventory
        long = field_and_value_columns(table, inventory, options.rename)
        self.devices = DeviceColumns(table, options, taken=long or ())
        # What `export` writes has nothing but channels after these, and no marker of its own.
        self._is_export = table.names[:3] == KEY_COLUMNS
        taken = {*self.devices.columns, *([] if self._is_export else row_number_columns(table))}
        self._times: TimeReader | IntervalCounter
        if options.interval_s:
            self._times = IntervalCounter(
                table, options, options.interval_s, needs_start=needs_zone
            )
        else:
            self._times = TimeReader(table, options, needs_zone=needs_zone)
            taken.update(self._times.columns, [] if self._is_export else self._times.other_columns)
        self.channels = ChannelColumns(table, options, inventory, taken, long)

    def read(self, chunk: Chunk) -> Rows:
        values = self.channels.read(chunk)
        self._refuse_unnamed_marker(values)
        reported = np.asarray(~np.isnan(values).all(axis=1))
        if not self._options.interval_s:  # Otherwise a row with no value still takes its time.
            chunk, values, reported = chunk.keep(reported), values[reported], reported[reported]
        if not len(chunk):
            return np.empty((0, 2))
        devices = self.devices.read(chunk)
        times = self._times.read(chunk, self.channels.series(chunk, devices))
        rows: Rows = np.column_stack((times, devices.astype(np.float64), values))
        return rows[reported & ~np.isnan(times) & (devices >= 0)]

    def check(self, sorter: Sorter, *, needs_gas: bool) -> None:
        """Refuse what shows only once the whole file has been read."""
        if not sorter.count:
            raise self.table.error(f"no row has a time and a number under {self.table.listing}")
        channels = list(self.channels.names)
        for name in self._options.roles:
            if name not in channels:
                raise self.table.error(f"--role: there is no channel {name!r} among {channels}")
        if needs_gas and not self._watches_anything():
            raise self.table.error(
                f"no name among {', '.join(map(quoted, channels[:20]))} marks a gas channel, so "
                f"nothing would be watched. Say which is one, as in --role "
                f"{shlex.quote(f'{channels[-1]}=gas')} or --rename "
                f"{shlex.quote(f'{channels[-1]}=ch4_ppm')}"
            )
        self.channels.check(self.devices.keys)
        if self.devices.is_guess and sorter.mixes_devices():
            raise self.table.error(
                "many rows share a time but differ in their values. Name the column that tells "
                "devices apart with --device-column, or the only device with --device"
            )

    def _watches_anything(self) -> bool:
        return any(
            self._inventory.role(key, channel).watched
            for key in self.devices.keys
            for channel in self.channels.names
        )

    def _refuse_unnamed_marker(self, values: NDArray[np.float64]) -> None:
        """Refuse a number such as -999 in several channels.

        In one it is a sensor's fault, but in several it probably marks a missing value.
        """
        if self._options.missing or self._is_export:
            return
        markers = Counter(
            _lone_negative(values[:, position])
            for channel, position in self.channels.names.items()
            if self.channels.role(channel) is not Role.UNWATCHED
        )
        for marker, channels in markers.items():
            if marker is not None and channels > 1:
                raise self.table.error(
                    f"{marker:g} stands far below all other values in {channels} channels. If it "
                    f"means no value, add --missing={marker:g}; to keep it, add --missing=none"
                )


def _lone_negative(values: NDArray[np.float64]) -> float | None:
    lowest = float(np.fmin.reduce(values))
    if lowest <= -99 and not ((values > lowest) & (values < lowest / 2)).any():
        return lowest
    return None
