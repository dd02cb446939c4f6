"""One edge node's session, and when to ask it for its births again."""

from typing import Any

from firedamp.domain.messages import Message
from firedamp.payloads.sparkplug.metrics import Birth, session_number
from firedamp.payloads.sparkplug.standing import StandingValues
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import MINUTE_MS

_FIRST_PAUSE_MS = 10_000
_LONGEST_PAUSE_MS = 10 * MINUTE_MS
_QUIET_MS = 15 * MINUTE_MS
"""A death can be lost, so a node that says nothing for this long is asked for a sign of life."""
_SEQUENCE_LENGTH = 256


class EdgeNode:
    def __init__(self) -> None:
        self.births: dict[str, Birth] = {}
        """By Sparkplug device, with the node's own under the empty name."""
        self.waiting: dict[str, list[Message]] = {}
        """Data that came before the first birth of its sender."""
        self.devices: dict[DeviceKey, StandingValues] = {}
        self.owes_birth = False
        self._session: int | None = None
        self._sequence: int | None = None
        self._heard_ms: int | None = None
        self._ask_from_ms = 0
        self._pause_ms = _FIRST_PAUSE_MS

    def hear(self, payload: Any, message: Message) -> None:
        """A gap in the sequence may hide a change, which the node would never send again."""
        self._heard_ms = message.arrival_ms
        self.owes_birth |= bool(message.waiting_since_ms)  # It may have died since.
        if payload.HasField("seq"):
            if (
                self._sequence is not None
                and payload.seq != (self._sequence + 1) % _SEQUENCE_LENGTH
            ):
                self.owes_birth = True
            self._sequence = payload.seq

    def begin(self, payload: Any) -> None:
        self.births.clear()
        self.lapse()
        self._session, self._sequence = session_number(payload), None
        self.owes_birth, self._pause_ms = False, _FIRST_PAUSE_MS

    def end(self, payload: Any) -> None:
        """A late will from an earlier session proves nothing either way, so the node is asked."""
        self._heard_ms = None
        self.owes_birth = session_number(payload) != self._session

    def lapse(self) -> None:
        for device in self.devices.values():
            device.lapse()

    def doubt(self) -> None:
        """This host was away, and may have missed a change or a death."""
        self.lapse()
        self.owes_birth, self._heard_ms = True, None
        self._ask_from_ms, self._pause_ms = 0, _FIRST_PAUSE_MS

    def should_be_asked(self, now_ms: int) -> bool:
        """Rebirths reach every other host too, so they are asked for sparingly."""
        quiet_ms = 0 if self._heard_ms is None else now_ms - self._heard_ms
        self.owes_birth |= quiet_ms > _QUIET_MS
        if quiet_ms > _QUIET_MS + MINUTE_MS:
            self.lapse()
        if not self.owes_birth or now_ms < self._ask_from_ms:
            return False
        self._ask_from_ms = now_ms + self._pause_ms
        self._pause_ms = min(2 * self._pause_ms, _LONGEST_PAUSE_MS)
        return True
