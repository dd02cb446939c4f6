"""What the detector tells its callers. Figures are in the channel's own unit, and in seconds."""

from enum import IntEnum, IntFlag
from typing import NamedTuple

NONE = -1
"""In place of a row of a table."""


class Condition(IntFlag):
    """What can hold for a channel or a device. The values are saved."""

    GAS = 1 << 0
    LOW = 1 << 1
    HIGH = 1 << 2
    TWA = 1 << 3
    STEL = 1 << 4
    FROZEN = 1 << 5
    SATURATED = 1 << 6
    IMPOSSIBLE = 1 << 7
    MISSING = 1 << 8
    SILENT = 1 << 9
    """This and the next three hold for a device."""
    CUT_OFF = 1 << 10
    """Silent together with all the others behind its gateway."""
    AWAITED = 1 << 11
    """Its gateway is back, and it has yet to report."""
    CLOCK = 1 << 12
    CHECK = 1 << 13
    """A mild rise never ended. It may be gas or the sensor, so someone must look."""


class ChannelPhase(IntEnum):
    STARTING = 0
    WATCHING = 1
    IN_GAS = 2
    IN_DOUBT = 3
    """Watching from a new baseline, which may hold gas."""


class Finding(NamedTuple):
    """A change of condition, or news of one that stands."""

    row: int
    """Of the batch."""
    time: float
    device: int
    gauge: int
    """The channel's row, or `NONE` for the whole device."""
    before: int
    after: int
    progress: bool
    """The gas has grown, or has lasted another minute."""
    late: bool
    late_time: float
    heard: bool
    """The device has reported at some time."""
    value: float
    saturated: bool
    lasted: float
    """Of a freeze, a silence or a step of the clock."""

    baseline: float
    """NaN if there is none yet."""
    threshold: float
    peak: float
    """The reading that has gone furthest towards gas."""
    rise: float
    """The greatest excess that two readings have shown, as a level."""
    strength: float
    """The same in thresholds."""
    near_peak: bool
    gas_seen: float
    gas_lasted: float
    gradual: bool
    shared: bool
    """Only together with other channels or devices was the rise enough."""
    doubted_baseline: float
    made_habit: bool
    """The gas has ended, and has made a habit of such rises."""

    highest: float
    """Since a limit was passed, as is `lowest`."""
    lowest: float
    twa: float
    twa_coverage: float
    stel: float
    stel_coverage: float

    day_ended: bool
    """The rest describes the cleanest air of the day that has ended."""
    cleanest: float
    """As a level."""
    cleanest_heat: float
    cleanest_damp: float
    ordinary_rise: float
    """The threshold over days, as a level."""
    per_heat: float
    """What a degree adds to the level, and `per_damp` what an e-fold of humidity adds."""
    per_damp: float
    step: float
    """The usual change of level from one sample to the next."""


class Habit(NamedTuple):
    """A mild rise that has come and gone on several days."""

    number: int
    days: int
    hour: float
    """When it begins, in UTC."""
    lasts: float
    """The longest rise that it covers."""
    usual: float
    """The reading that it usually reaches, and `most` the furthest that it covers."""
    most: float
    revoked: bool


class ChannelSummary(NamedTuple):
    """Where a channel stands. What is not known is NaN."""

    phase: ChannelPhase
    value: float
    baseline: float
    threshold: float
    twa: float
    stel: float


class DeviceSummary(NamedTuple):
    newest_ms: int | None
    """The time of its newest reading, by its own clock."""
    interval: float
    """As measured, or else as listed, or else 0."""
    expected: bool
    """Its silence would be a fault."""
    offline: bool
    conditions: Condition

    @property
    def is_silent(self) -> bool:
        return bool(self.conditions & (Condition.SILENT | Condition.CUT_OFF))
