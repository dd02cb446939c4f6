"""What the detector remembers besides its tables. All of it is saved as JSON."""

from dataclasses import dataclass, field

from pydantic import JsonValue

from firedamp.alarms.extent import Extent
from firedamp.detection.drift import DriftHistory
from firedamp_schemas.alarms import AlarmEvent, Kind, Severity
from firedamp_schemas.commands import CommandResult
from firedamp_schemas.signatures import Signatures
from firedamp_schemas.state import HarmlessMark, Maintenance


@dataclass(slots=True)
class Reason:
    """A cause of an alarm, with the numbers behind it."""

    code: str
    channel: str | None
    severity: Severity
    summary: str
    evidence: dict[str, JsonValue] = field(default_factory=dict)
    strength: float = 0.0
    """It grows with the gas, and orders reasons of equal severity."""
    late: bool = False
    since: int = 0
    inherited: int | None = None
    """The time of the last reading that confirmed it.

    It is set only while the detector does not know of this reason.
    """


@dataclass(slots=True)
class Alarm:
    """A device's one alarm of a kind. Its latest event says where it stands."""

    reasons: dict[str, Reason] = field(default_factory=dict)
    latest: AlarmEvent | None = None
    least_severity: Severity = Severity.LOW
    escalate_at: int | None = None
    """The wall time of the next reminder. It is 0 until a tick has told the time."""
    shelved_until: int | None = None
    shelving_reason: str | None = None
    reported: list[tuple[int, int]] = field(default_factory=list)
    """The spans of reading time that earlier alarms covered."""
    ended: dict[str, Reason] = field(default_factory=dict)
    """The reasons that have ended since it was raised, each as it was at its worst."""
    seen: Extent | None = None
    """What people know of it, which a shelving covers. None means all that stands."""
    began_aside: bool = False
    """It was raised in a test or out of service, and has not been annunciated since."""

    @property
    def is_active(self) -> bool:
        return self.latest is not None and self.latest.active

    def end_shelving(self) -> None:
        self.shelved_until = self.shelving_reason = None


@dataclass(slots=True)
class GasTest:
    until: int
    gas_seen: bool = False
    awaited: int | None = None
    """Once no more test gas is coming, the reading time by which the gas must have shown."""
    check_at: int | None = None
    """Once the operator has ended the test, the wall time by which `gas` must have fallen."""
    gas: dict[str, float] = field(default_factory=dict)


@dataclass(slots=True)
class Exposure:
    """The gas behind a device's latest leak alarm."""

    began: float
    peaks: dict[str, float] = field(default_factory=dict)
    """Each channel's greatest excess, as a level."""
    strength: float = 0.0
    lasted: float = 0.0
    saturated: bool = False
    signature: str | None = None


@dataclass(slots=True)
class Mark:
    listed: HarmlessMark
    exposure: Exposure


@dataclass(slots=True)
class DeviceMemory:
    alarms: dict[Kind, Alarm] = field(default_factory=dict)
    exposure: Exposure | None = None
    drift: dict[str, DriftHistory] = field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)
    marks_made: int = 0
    maintenance: list[Maintenance] = field(default_factory=list)
    calibration_due: int | None = None
    """The due date of the channels that have none from a calibration or the inventory."""
    channel_due: dict[str, int] = field(default_factory=dict)
    """Each channel's own date for calibration."""
    awaiting_clean_air: list[str] = field(default_factory=list)
    """Channels that were calibrated in a test, and are learned afresh once its gas has gone."""
    out_of_service: str | None = None
    """Why the device is out of service, if it is."""
    taken_out_by: str | None = None
    taken_out_at: int | None = None
    first_reading: int | None = None
    test: GasTest | None = None
    forgotten: bool = False
    """It was forgotten during a gas alarm, so its baselines are kept in case it reports again."""


@dataclass(slots=True)
class ZoneMemory:
    changes: dict[str, dict[int, dict[str, float]]] = field(default_factory=dict)
    """Drift as a share of the signal: by channel, day and device."""


@dataclass(slots=True)
class Answer:
    result: CommandResult
    expires: int


@dataclass(slots=True)
class SiteMemory:
    zones: dict[str, ZoneMemory] = field(default_factory=dict)
    signatures: Signatures | None = None
    gas_names: dict[str, str] = field(default_factory=dict)
    answers: dict[str, Answer] = field(default_factory=dict)
    """The answers to recent commands, by device and id, oldest first."""
