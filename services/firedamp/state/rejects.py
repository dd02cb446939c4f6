"""Messages that could not be decoded or stored, kept with their reasons."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from firedamp.domain.messages import Message
from firedamp.state.database import Database
from firedamp_schemas.readings import MAX_PAYLOAD_BYTES

LIMIT_BYTES = 256_000_000
_ROW_OVERHEAD_BYTES = 200


class Reject(NamedTuple):
    key: int
    message: Message
    reason: str


class Rejects:
    """The rejected messages. As in the outbox, each is keyed by a running total of bytes."""

    def __init__(self, database: Database, limit_bytes: int = LIMIT_BYTES) -> None:
        self._database = database
        self._limit_bytes = limit_bytes
        database.require("reject")

    def __iter__(self) -> Iterator[Reject]:
        """Yield the rejected messages, oldest first."""
        key = 0
        while rows := self._database.query("SELECT * FROM reject WHERE total > ? LIMIT 100", key):
            for key, topic, payload, arrival_ms, retained, reason in rows:
                yield Reject(key, Message(topic, payload, arrival_ms, bool(retained)), reason)

    def add(self, rejected: Sequence[tuple[Message, str]]) -> int:
        """Keep messages, and return how many of the oldest had to make room for them."""
        if not rejected:
            return 0
        with self._database.transaction() as connection:
            (total,) = connection.execute("SELECT coalesce(max(total), 0) FROM reject").fetchone()
            for message, reason in rejected:
                payload = message.payload[
                    : MAX_PAYLOAD_BYTES + 1
                ]  # What is kept is still too long, so a retry rejects it again.
                total += len(payload) + len(message.topic) + len(reason) + _ROW_OVERHEAD_BYTES
                connection.execute(
                    "INSERT INTO reject VALUES (?, ?, ?, ?, ?, ?)",
                    (total, message.topic, payload, message.arrival_ms, message.retained, reason),
                )
            return connection.execute(
                "DELETE FROM reject WHERE total <= ?", (total - self._limit_bytes,)
            ).rowcount

    def remove(self, keys: Iterable[int]) -> None:
        with self._database.transaction() as connection:
            connection.executemany("DELETE FROM reject WHERE total = ?", [(key,) for key in keys])
