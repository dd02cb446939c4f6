"""What a decoder must still know after a restart."""

from collections.abc import Collection, Iterable
from typing import Protocol

from firedamp.domain.messages import Message
from firedamp_schemas.names import DeviceKey


class DecoderMemory(Protocol):
    """It keeps four things.

    The time that each message was given, so that a resend gets the same. Each topic's pace: when it
    last spoke, and its usual interval. The channels that last held a word for a fault. And the
    messages that wait for a Sparkplug birth, of which the broker keeps no copy.
    """

    def recall(self, device: DeviceKey, message_id: str, /) -> int | None: ...

    def remember(self, device: DeviceKey, message_id: str, time_ms: int, /) -> None: ...

    def recall_pace(self, topic: str, /) -> tuple[int, int] | None: ...

    def remember_pace(self, topic: str, last_ms: int, interval_ms: int, /) -> None: ...

    def recall_failing(self) -> Iterable[tuple[DeviceKey, str]]: ...

    def remember_failing(self, device: DeviceKey, channels: Collection[str], /) -> None: ...

    def recall_waiting(self) -> Iterable[Message]: ...

    def remember_waiting(self, message: Message, /) -> None: ...

    def forget_waiting(self, topic: str, /) -> None: ...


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

    def recall_waiting(self) -> Iterable[Message]:
        return ()

    def remember_waiting(self, message: Message, /) -> None:
        """Forget it at once."""

    def forget_waiting(self, topic: str, /) -> None:
        """None was kept."""
