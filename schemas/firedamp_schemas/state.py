"""What the detector knows of a device, published retained on its `state` topic."""

from enum import StrEnum

from pydantic import BaseModel, Field

from firedamp_schemas.alarms import Kind
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import Timestamp
from firedamp_schemas.versions import RetainedMessage


class Phase(StrEnum):
    WAITING = "waiting"
    """Listed or imported, and never heard from."""
    WARMING_UP = "warming_up"
    """Limits are active, but there is no baseline yet."""
    WATCHING = "watching"
    UNWATCHED = "unwatched"
    """It reports no gas channel."""
    SILENT = "silent"
    TESTING = "testing"
    OUT_OF_SERVICE = "out_of_service"


class Limits(BaseModel):
    """Set points, in the channel's own unit."""

    low: float | None = None
    high: float | None = None
    twa: float | None = None
    stel: float | None = None
    falling: bool = Field(default=False, description="`low` alarms from above, as for oxygen.")


class Habit(BaseModel):
    """A mild rise that has come and gone on several days, and so raises no leak alarm."""

    id: str
    days: int = Field(description="On how many days it has been seen.")
    hour_utc: float = Field(description="The hour at about which it begins.")
    usual: float = Field(description="The reading that it usually reaches.")
    most: float = Field(description="The furthest reading that it covers.")
    duration_s: float = Field(description="The longest rise that it covers.")
    revoked: bool = False


class ChannelState(BaseModel):
    """Figures are in the channel's own unit, unless they say otherwise."""

    role: str
    direction: str | None = Field(default=None, description="`rises` or `falls` with gas.")
    phase: str | None = Field(
        default=None,
        description="Of a gas channel: `starting`, `watching`, `in_gas` or `in_doubt`.",
    )
    gas: str | None = None
    unit: str | None = None
    value: float | None = None
    baseline: float | None = Field(default=None, description="Clean air, in the present weather.")
    threshold: float | None = Field(default=None, description="Where a leak alarm begins.")
    drift: float | None = Field(
        default=None, description="The baseline's change since the last calibration, in per cent."
    )
    drift_per_month: float | None = Field(default=None, description="Per cent in 30 days.")
    limits: Limits | None = None
    twa: float | None = Field(default=None, description="The average over 8 hours.")
    stel: float | None = Field(default=None, description="The average over 15 minutes.")
    range: tuple[float, float] | None = None
    habits: list[Habit] = []


class HarmlessMark(BaseModel):
    id: str
    time: Timestamp
    author: str
    reason: str
    channels: list[str]
    strength: float = Field(description="The most that it covers, in multiples of the threshold.")
    duration_s: float = Field(description="The longest exposure that it covers.")
    alarm_id: str | None = Field(default=None, description="The alarm that was marked.")


class Maintenance(BaseModel):
    """A bump test, a calibration, a sensor's swap or a new baseline."""

    time: Timestamp = Field(description="When it was done.")
    entered: Timestamp | None = Field(default=None, description="When it was recorded, if later.")
    action: str
    author: str
    channel: str | None = None
    passed: bool | None = None
    serial: str | None = Field(default=None, description="Of the sensor that it was done on.")
    gas_lot: str | None = None
    as_found: float | None = None
    as_left: float | None = None
    test_gas: float | None = None
    tolerance_percent: float | None = None
    air_is_clean: bool | None = Field(default=None, description="The operator vouched for it.")
    reason: str | None = None

    @property
    def outcome(self) -> str | None:
        """None for work that is not passed or failed."""
        return {True: "passed", False: "failed", None: None}[self.passed]


class RegisterEntry(BaseModel):
    """The sensor behind one gas channel, and its latest results."""

    serial: str | None = None
    fitted: Timestamp | None = Field(default=None, description="When it was swapped in.")
    due: Timestamp | None = Field(default=None, description="Its next calibration.")
    calibration: Maintenance | None = None
    bump_test: Maintenance | None = None


class OutOfService(BaseModel):
    reason: str
    author: str | None = None
    time: Timestamp | None = None


class DeviceState(RetainedMessage):
    site: str
    device: str
    phase: Phase
    name: str | None = None
    zone: str | None = None
    model: str | None = None
    listed: bool = Field(default=False, description="Whether the inventory has this very name.")
    first_reading: Timestamp | None = None
    last_reading: Timestamp | None = None
    interval_s: float | None = Field(default=None, description="The usual time between readings.")
    channels: dict[str, ChannelState] = Field(default={})
    alarms: list[Kind] = Field(default=[], description="The kinds of alarm that stand.")
    shelved: dict[Kind, Timestamp] = Field(default={}, description="When each shelving ends.")
    out_of_service: OutOfService | None = None
    calibration_due: Timestamp | None = None
    sensors: dict[str, RegisterEntry] = Field(default={}, description="By gas channel.")
    maintenance: list[Maintenance] = Field(default=[], description="The latest, oldest first.")
    marks: list[HarmlessMark] = Field(default=[])

    @property
    def key(self) -> DeviceKey:
        return DeviceKey(self.site, self.device)
