"""What an operator asks of the stream service, and its answer."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StringConstraints, model_validator

from firedamp_schemas.alarms import Kind
from firedamp_schemas.exposures import PastExposure
from firedamp_schemas.incidents import Verdict
from firedamp_schemas.names import ChannelName, check_name
from firedamp_schemas.times import Timestamp

Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=128)]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]

DEFAULT_TOLERANCE_PERCENT = 10.0


class Action(StrEnum):
    ACKNOWLEDGE = "acknowledge"
    """The alarm of one `kind`, or all of the device's."""
    RESET = "reset"
    """Release a latched alarm whose cause has gone: of one `kind`, or all."""
    SHELVE = "shelve"
    UNSHELVE = "unshelve"
    OUT_OF_SERVICE = "out_of_service"
    IN_SERVICE = "in_service"
    MARK_HARMLESS = "mark_harmless"
    """Lower the severity of exposures like the device's latest leak alarm, or like `exposure`."""
    REVOKE_MARK = "revoke_mark"
    REVOKE_HABIT = "revoke_habit"
    """Make the rises that one of a channel's habits covers raise leak alarms again."""
    START_TEST = "start_test"
    """Test gas is coming: set alarms aside and stop learning, for `duration_s` at most."""
    BUMP_TEST = "bump_test"
    CALIBRATE = "calibrate"
    REBASELINE = "rebaseline"
    """The sensor was moved or replaced: learn it afresh."""
    SWAP_SENSOR = "swap_sensor"
    """A channel has a new sensor with this `serial`, which is learned afresh and due at once."""
    RENAME = "rename"
    """The device reports as `name` from now on: give that its baselines, records and history."""
    NAME = "name"
    """Name one of the site's gas signatures. The topic's device is ignored."""
    FORGET = "forget"
    """The device is gone for good: clear its alarms and drop its state."""
    REVIEW = "review"
    """Add to one of the site's incidents. The topic's device is ignored."""


_MAY_BE_BACKDATED = frozenset({Action.BUMP_TEST, Action.CALIBRATE, Action.SWAP_SENSOR})
_REQUIRED = {
    Action.SHELVE: ("kind", "reason", "duration_s"),
    Action.UNSHELVE: ("kind",),
    Action.OUT_OF_SERVICE: ("reason",),
    Action.MARK_HARMLESS: ("reason",),
    Action.REVOKE_MARK: ("mark",),
    Action.REVOKE_HABIT: ("channel", "habit"),
    Action.BUMP_TEST: ("passed",),
    Action.SWAP_SENSOR: ("serial",),
    Action.RENAME: ("name",),
    Action.NAME: ("signature", "name"),
    Action.REVIEW: ("incident",),
}


class Command(BaseModel):
    """Sent on a device's `commands` topic, and applied once."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: Word
    author: Word
    expires: Timestamp = Field(description="The command is refused if it arrives after this.")
    action: Action
    kind: Kind | None = None
    alarm_id: Word | None = Field(
        default=None,
        description="The alarm that the operator saw. A newer one refuses the command.",
    )
    reason: Sentence | None = None
    duration_s: Annotated[FiniteFloat, Field(gt=0)] | None = None
    exposure: PastExposure | None = Field(
        default=None, description="What to mark harmless, if `alarm_id` is not the latest alarm."
    )
    mark: Word | None = Field(default=None, description="The id of a harmless mark.")
    habit: Word | None = Field(default=None, description="The id of one of the channel's habits.")
    signature: Word | None = Field(default=None, description="The id of a gas signature.")
    name: Word | None = Field(default=None, description="For the signature, or the device.")
    channel: ChannelName | None = Field(default=None, description="The one channel it concerns.")
    passed: bool | None = Field(default=None, description="The outcome of a bump test.")
    gas_lot: Word | None = None
    as_found: FiniteFloat | None = Field(default=None, description="The reading before adjustment.")
    as_left: FiniteFloat | None = Field(default=None, description="The reading after adjustment.")
    test_gas: Annotated[FiniteFloat, Field(gt=0)] | None = Field(
        default=None, description="The test gas's value, which `as_left` must match to pass."
    )
    tolerance_percent: Annotated[FiniteFloat, Field(gt=0, lt=100)] | None = Field(
        default=None,
        description=f"How closely it must match. Default: {DEFAULT_TOLERANCE_PERCENT:g}.",
    )
    serial: Word | None = Field(default=None, description="The new sensor's serial number.")
    performed_at: Timestamp | None = Field(
        default=None, description="When a bump test, calibration or swap was done, if not just now."
    )
    air_is_clean: bool | None = Field(
        default=None, description="Take the air for clean, although a gas alarm stands."
    )
    incident: Word | None = Field(default=None, description="The id of the incident to review.")
    verdict: Verdict | None = None
    cause: Sentence | None = None
    note: Sentence | None = None
    repair: Sentence | None = Field(default=None, description="What was done about the incident.")
    repaired_at: Timestamp | None = Field(default=None, description="Default: when it is sent.")

    @model_validator(mode="after")
    def _has_what_its_action_needs(self) -> Self:
        required = _REQUIRED.get(self.action, ())
        if missing := [field for field in required if getattr(self, field) is None]:
            raise ValueError(f"{self.action} needs {' and '.join(missing)}")
        review = self.verdict, self.cause, self.note, self.repair, self.repaired_at
        if self.action is Action.REVIEW and all(part is None for part in review):
            raise ValueError("review needs a verdict, a cause, a note or a repair")
        if self.action is Action.RENAME:
            check_name(self.name or "")
        if self.performed_at is not None and self.action not in _MAY_BE_BACKDATED:
            raise ValueError(f"{self.action} cannot be backdated")
        if self.tolerance_percent is not None and self.test_gas is None:
            raise ValueError("a tolerance needs the test gas's value")
        if self.test_gas is not None and (self.action != Action.CALIBRATE or self.as_left is None):
            raise ValueError("the test gas's value needs a calibration's as-left reading")
        return self


class CommandResult(BaseModel):
    """Sent on the device's `results` topic."""

    id: str = Field(description="The command's id.")
    ok: bool
    message: str = Field(description="What was done, or why nothing was.")
