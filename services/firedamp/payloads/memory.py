"""What a decoder must still know after a restart."""

from collections.abc import Collection, Iterable
from typing import Protocol

from firedamp_schemas.names import DeviceKey


class DecoderMemory(Protocol):
    """It keeps three things.

    The time that each message was given, so that a resend gets the same. Each topic's pace: when it
    last spoke, and its usual interval. And the channels that last held a word for a fault.
    """

    def recall(self, device: DeviceKey, message_id: str, /) -> int | None: ...

    def remember(self, device: DeviceKey, message_id: str, time_ms: int, /) -> None: ...

    def recall_pace(self, topic: str, /) -> tuple[int, int] | None: ...

    def remember_pace(self, topic: str, last_ms: int, interval_ms: int, /) -> None: ...

    def recall_failing(self) -> Iterable[tuple[DeviceKey, str]]: ...

    def remember_failing(self, device: DeviceKey, channels: Collection[str], /) -> None: ...


class NoMemory:
    """A memory that keeps nothing, for callers that never see a message twice."""

    def recall(self, device: DeviceKey, message_id: str, /) -> int | None:
        return None

    def remember(self, device: DeviceKey, message_id: str, time_ms: int, /) -> None:
        """Forget it at once."""

    def recall_pace(self, topic: str, /) -> tuple[int, int] | None:
        return None

    def remember_pace(self, topic: str, last_ms: int, interval_ms: int, /) -> None:
        """Forget it at once."""

    def recall_failing(self) -> Iterable[tuple[DeviceKey, str]]:
        return ()

    def remember_failing(self, device: DeviceKey, channels: Collection[str], /) -> None:
        """Forget them at once."""
