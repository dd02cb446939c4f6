"""Alarm events, as the stream service publishes them and `replay` prints them."""

from enum import StrEnum

from pydantic import BaseModel, Field, JsonValue

from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import Timestamp
from firedamp_schemas.versions import RetainedMessage


class Kind(StrEnum):
    LEAK = "leak"
    LIMIT = "limit"
    DRIFT = "drift"
    FAULT = "fault"


GAS_KINDS = frozenset({Kind.LEAK, Kind.LIMIT})


class Severity(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        """1 for low up to 4 for critical."""
        return _RANKS[self]


_RANKS = {severity: rank for rank, severity in enumerate(Severity, 1)}


class Change(StrEnum):
    """What happened to the alarm."""

    RAISED = "raised"
    CLEARED = "cleared"
    ESCALATED = "escalated"
    """It got worse, or nobody answered. It needs acknowledging again."""
    UPDATED = "updated"
    """Its causes or its description changed, and it got no worse."""
    ACKNOWLEDGED = "acknowledged"
    RESET = "reset"
    SHELVED = "shelved"
    UNSHELVED = "unshelved"
    OUT_OF_SERVICE = "out_of_service"
    IN_SERVICE = "in_service"


class Cause(BaseModel):
    """One of the conditions that keep an alarm active."""

    code: str = Field(description="Such as `gas`, `high`, `twa`, `ageing`, `silent` or `frozen`.")
    channel: str | None = None
    summary: str
    gas: str | None = Field(default=None, description="The gas that the channel measures.")
    severity: Severity | None = None
    strength: float | None = Field(
        default=None, description="The most gas so far, in multiples of what raises the cause."
    )


class Incident(BaseModel):
    """Leak alarms from one zone, close in time, as they stood at this event."""

    id: str = Field(description="The id of the alarm that opened it.")
    first: str = Field(description="The device that saw the gas first.")
    strongest: str = Field(description="The device that saw most of it.")
    size: int = Field(description="How many devices have seen it.")


class AlarmEvent(RetainedMessage):
    """One step in an alarm's life. All events of one alarm share its id."""

    id: str
    time: Timestamp
    site: str
    device: str
    kind: Kind
    event: Change
    active: bool = Field(description="Whether the condition is present.")
    acknowledged: bool
    severity: Severity
    summary: str
    evidence: dict[str, JsonValue]
    raised_at: Timestamp | None = None
    name: str | None = Field(default=None, description="What people call the device.")
    zone: str | None = None
    causes: list[Cause] = Field(default=[], description="Once cleared, the last ones to end.")
    incident: Incident | None = None
    resembles: str | None = Field(default=None, description="The gas signature that matches.")
    late: bool = Field(default=False, description="Found in readings that arrived out of order.")
    reminder: bool = Field(default=False, description="Escalated because nobody answered.")
    latched: bool = Field(default=False, description="Stands until reset, even once cleared.")
    shelved_until: Timestamp | None = None
    out_of_service: bool = False
    author: str | None = Field(default=None, description="The operator who caused this event.")
    reason: str | None = Field(default=None, description="Why it is shelved or out of service.")

    @property
    def key(self) -> DeviceKey:
        return DeviceKey(self.site, self.device)

    @property
    def standing(self) -> bool:
        """Whether the condition is present, or has gone but awaits a reset."""
        return self.active or self.latched

    @property
    def suppressed(self) -> bool:
        return self.shelved_until is not None or self.out_of_service

    @property
    def annunciated(self) -> bool:
        """Whether the alarm stands and no operator has set it aside."""
        return self.standing and not self.suppressed

    @property
    def needs_attention(self) -> bool:
        """Whether the alarm belongs on an operator's list, as one that ended unseen does.

        So does a shelving, for as long as it could keep an alarm quiet.
        """
        unseen = not (self.acknowledged or self.out_of_service)
        return self.standing or unseen or self.shelved_until is not None
