"""The detector: the tables that hold every device's numbers, and the calls into the kernels."""

import math
from collections import namedtuple
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from firedamp.detection.config import DetectionConfig
from firedamp.detection.kernels import layout, scan
from firedamp.detection.kernels.layout import NONE, Record, Table
from firedamp.domain.channels import Role
from firedamp.domain.readings import Readings
from firedamp.domain.setpoints import Description
from firedamp_schemas.state import Limits

Finding: TypeAlias = Any
"""A row of `layout.FINDING`, as a named tuple."""
_Finding = namedtuple("_Finding", layout.FINDING.names or ())  # type: ignore[misc]

ROLE_CODES = {
    Role.TEMPERATURE: layout.TEMPERATURE,
    Role.HUMIDITY: layout.HUMIDITY,
    Role.RESISTANCE: layout.RESISTANCE,
    Role.OXYGEN: layout.OXYGEN,
    Role.AIR_QUALITY: layout.AIR_QUALITY,
    Role.GAS: layout.RISING,
    Role.FALLING: layout.OXYGEN,
}
_NO_LIMITS = Limits()


class Part(StrEnum):
    """The algorithms that an ablation can leave out."""

    MCOD = "mcod"
    CLUSCTA = "cluscta"
    MEWMA = "mewma"
    DENSTREAM = "denstream"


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

    def __getitem__(self, row: int) -> Record:
        return self.table[row]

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

    def give_back(self, row: int) -> None:
        self.bytes[row] = 0
        self._free.append(row)


@dataclass(slots=True)
class Channel:
    """One channel of one device, and its rows in the tables."""

    name: str
    description: Description
    gauge: int
    track: int
    dose: int

    def to_value(self, level: float) -> float:
        """Undo the kernels' orientation."""
        if self.description.role is Role.RESISTANCE:
            return math.exp(min(-level, 700.0))
        return -level if self.description.falls else level


class Detector:
    def __init__(self, config: DetectionConfig, recorded: bool, without: Part | None) -> None:
        self.devices, self.gateways = Pool(layout.DEVICE), Pool(layout.GATEWAY)
        self.gauges, self.tracks = Pool(layout.GAUGE), Pool(layout.TRACK)
        self.doses = Pool(layout.DOSE)
        self.channels: dict[int, Channel] = {}
        self._config = config
        self._findings = np.zeros(0, layout.FINDING)
        self._settings = np.zeros(1, layout.RULES)
        self.rules: Record = self._settings[0]
        self.rules["sensitivity"], self.rules["recorded"] = config.sensitivity, recorded
        for name in ("warm_up", "clear_after", "silent_after", "frozen_after"):
            self.rules[name] = getattr(config, f"{name}_s")
        for part in Part:
            self.rules[part.value] = part is not without

    @property
    def size_bytes(self) -> int:
        pools = self.devices, self.gauges, self.tracks, self.doses
        return sum(pool.size * pool.table.itemsize for pool in pools)

    def add_channel(self, device: int, name: str, description: Description) -> Channel:
        limits = description.limits or _NO_LIMITS
        has_dose = limits.twa is not None or limits.stel is not None
        track = self.tracks.take() if description.role.learned else NONE
        dose = self.doses.take() if has_dose else NONE
        channel = Channel(name, description, self.gauges.take(), track, dose)
        self.channels[channel.gauge] = channel
        self.gauges[channel.gauge]["next_gauge"] = self.devices[device]["first_gauge"]
        self.devices[device]["first_gauge"] = channel.gauge
        return channel

    def configure(
        self, channel: Channel, reported_range: tuple[float, float] | None, compensates: bool
    ) -> None:
        """Write what the settings say of a channel into its rows."""
        description, gauge = channel.description, self.gauges[channel.gauge]
        role = description.role
        gauge["role"] = ROLE_CODES[role] if role.learned or compensates else layout.OTHER
        gauge["track"], gauge["dose"] = channel.track, channel.dose
        gauge["least"], gauge["most"], gauge["full_scale"] = description.bounds(reported_range)
        limits = description.limits or _NO_LIMITS
        gauge["low"], gauge["high"] = _or_nan(limits.low), _or_nan(limits.high)
        gauge["low_sign"] = -1 if limits.falling else 1
        gauge["high_sign"] = -1 if high_is_falling(description) else 1
        if channel.track != NONE:
            self.tracks[channel.track]["role"] = ROLE_CODES[role]
        if channel.dose != NONE:
            dose = self.doses[channel.dose]
            dose["twa"]["limit"], dose["stel"]["limit"] = _or_nan(limits.twa), _or_nan(limits.stel)

    def remove_channel(self, channel: Channel) -> None:
        del self.channels[channel.gauge]
        for pool, row in self.rows_of(channel):
            pool.give_back(row)

    def rows_of(self, channel: Channel) -> list[tuple[Pool, int]]:
        rows = (
            (self.gauges, channel.gauge),
            (self.tracks, channel.track),
            (self.doses, channel.dose),
        )
        return [(pool, row) for pool, row in rows if row != NONE]

    def newest_ms(self, device: int) -> int | None:
        """The time of a device's newest reading, by its own clock."""
        row = self.devices[device]
        return round(1000 * (row["time"] - row["shift"])) if row["time"] else None

    def restart(self, channel: Channel) -> None:
        """Forget all that has been learned of a channel."""
        self.tracks.bytes[channel.track] = 0
        self.tracks[channel.track]["role"] = ROLE_CODES[channel.description.role]
        gauge = self.gauges[channel.gauge]
        gauge["conditions"] &= ~layout.GAS
        gauge["late_conditions"] &= ~layout.GAS

    def dismiss(self, channel: Channel, conditions: layout.Condition) -> None:
        """Drop standing conditions but not the baseline: the next reading is judged afresh."""
        gauge = self.gauges[channel.gauge]
        gauge["conditions"] &= ~conditions.value
        gauge["late_conditions"] &= ~conditions.value
        if channel.track != NONE and conditions & layout.GAS:
            for name in ("live", "late"):
                chart = self.tracks[channel.track][name]
                chart["leaking"], chart["evidence"] = False, 0.0

    def scan(
        self,
        readings: Readings,
        members: NDArray[np.int32],
        slots: NDArray[np.int32],
        member_of_row: NDArray[np.int32],
    ) -> Iterator[list[Finding]]:
        """Run the kernels over a batch, and yield the findings whenever they pause."""
        times = np.require(readings.times, np.int64, ["C", "W"])
        values = np.require(readings.values, np.float64, ["C", "W"])
        reserve = self._make_room()
        row = 0
        while row < len(times):
            row, count = scan.scan(
                self._settings, self.devices.used, self.gateways.used, self.gauges.table,
                self.tracks.table, self.doses.table, members, slots, member_of_row, times, values,
                row, self._findings, reserve,
            )  # fmt: skip
            yield self._read(count)

    def call_roll(self, listened_s: float) -> list[Finding]:
        """Advance the silence clock, and find the devices that are newly silent."""
        self.rules["clock"] += listened_s
        self._make_room()
        tables = self._settings, self.devices.used, self.gateways.used, self._findings
        return self._read(scan.call_roll(*tables))

    def _make_room(self) -> int:
        """Return the most findings that one row can give, and have room for many more."""
        reserve = self.devices.size + 3 * self._config.max_channels + 2
        if len(self._findings) < reserve + 1024:
            self._findings = np.zeros(2 * reserve + 1024, layout.FINDING)
        return reserve

    def _read(self, count: int) -> list[Finding]:
        return list(map(_Finding._make, self._findings[:count].tolist())) if count else []


def high_is_falling(description: Description) -> bool:
    """Oxygen's high set point is enrichment, unless it lies below the low one."""
    limits = description.limits or _NO_LIMITS
    if description.role is Role.OXYGEN:
        return limits.high is not None and limits.low is not None and limits.high < limits.low
    return limits.falling


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value
