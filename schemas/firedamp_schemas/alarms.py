"""Alarm events, as the stream service publishes them and `replay` prints them."""

from enum import StrEnum

from pydantic import BaseModel, JsonValue

from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import Timestamp


class Kind(StrEnum):
    LEAK = "leak"
    LIMIT = "limit"
    DRIFT = "drift"
    FAULT = "fault"


class Severity(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        """1 for low up to 4 for critical."""
        return list(Severity).index(self) + 1


class Change(StrEnum):
    """What happened to the alarm."""

    RAISED = "raised"
    CLEARED = "cleared"


class AlarmEvent(BaseModel):
    """One step in an alarm's life. All events of one alarm share its id."""

    id: str
    time: Timestamp
    site: str
    device: str
    kind: Kind
    event: Change
    active: bool
    acknowledged: bool
    severity: Severity
    summary: str
    evidence: dict[str, JsonValue]

    @property
    def key(self) -> DeviceKey:
        return DeviceKey(self.site, self.device)
