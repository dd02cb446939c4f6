"""A decoder's memory, kept in its service's file and saved together with the readings."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from sqlite3 import Connection

from firedamp.domain.messages import Message
from firedamp.state.database import Database
from firedamp_schemas.names import DeviceKey

MESSAGES_REMEMBERED = 1_000_000


class StoredDecoderMemory:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: dict[tuple[str, str, str], int] = {}
        self._unsaved_paces: dict[str, tuple[int, int]] = {}
        self._unsaved_failing: dict[DeviceKey, Collection[str]] = {}
        self._unsaved_waiting: dict[str, list[Message]] = {}
        self._done_waiting: set[str] = set()
        database.require("substituted_time", "pace", "failing_channel", "sparkplug_waiting")

    def recall(self, device: DeviceKey, message_id: str) -> int | None:
        key = (*device, message_id)
        rows = self._database.query(
            "SELECT time FROM substituted_time WHERE (site, device, id) = (?, ?, ?)", *key
        )
        return int(rows[0][0]) if rows else self._unsaved.get(key)

    def remember(self, device: DeviceKey, message_id: str, time_ms: int) -> None:
        self._unsaved[*device, message_id] = time_ms

    def recall_pace(self, topic: str) -> tuple[int, int] | None:
        rows = self._database.query("SELECT last, interval FROM pace WHERE topic = ?", topic)
        return rows[0] if rows else None

    def remember_pace(self, topic: str, last_ms: int, interval_ms: int) -> None:
        self._unsaved_paces[topic] = last_ms, interval_ms

    def recall_failing(self) -> list[tuple[DeviceKey, str]]:
        rows = self._database.query("SELECT * FROM failing_channel")
        return [(DeviceKey(site, device), channel) for site, device, channel in rows]

    def remember_failing(self, device: DeviceKey, channels: Collection[str]) -> None:
        self._unsaved_failing[device] = channels

    def recall_waiting(self) -> list[Message]:
        rows = self._database.query("SELECT * FROM sparkplug_waiting ORDER BY rowid")
        return [
            Message(topic, payload, arrival_ms, waiting_since_ms=since_ms)
            for topic, payload, arrival_ms, since_ms in rows
        ]

    def remember_waiting(self, message: Message) -> None:
        self._unsaved_waiting.setdefault(message.topic, []).append(message)

    def forget_waiting(self, topic: str) -> None:
        self._unsaved_waiting.pop(topic, None)
        self._done_waiting.add(topic)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A transaction of the database that also saves what is new."""
        with self._database.transaction() as connection:
            yield
            if self._unsaved:
                connection.executemany(
                    "INSERT OR REPLACE INTO substituted_time VALUES (?, ?, ?, ?)",
                    [(*key, time_ms) for key, time_ms in self._unsaved.items()],
                )
                connection.execute(
                    "DELETE FROM substituted_time WHERE rowid <= last_insert_rowid() - ?",
                    (MESSAGES_REMEMBERED,),
                )
            connection.executemany(
                "REPLACE INTO pace VALUES (?, ?, ?)",
                [(topic, *pace) for topic, pace in self._unsaved_paces.items()],
            )
            for device, channels in self._unsaved_failing.items():
                connection.execute(
                    "DELETE FROM failing_channel WHERE (site, device) = (?, ?)", device
                )
                connection.executemany(
                    "INSERT INTO failing_channel VALUES (?, ?, ?)",
                    [(*device, one) for one in channels],
                )
            self._save_waiting(connection)
        self._unsaved.clear()
        self._unsaved_failing.clear()
        self._unsaved_paces.clear()
        self._unsaved_waiting.clear()
        self._done_waiting.clear()

    def _save_waiting(self, connection: Connection) -> None:
        if self._done_waiting:
            connection.execute(
                "DELETE FROM sparkplug_waiting WHERE topic IN (SELECT value FROM json_each(?))",
                (json.dumps(list(self._done_waiting)),),
            )
        for messages in self._unsaved_waiting.values():
            connection.executemany(
                "INSERT INTO sparkplug_waiting VALUES (?, ?, ?, ?)",
                [
                    (one.topic, one.payload, one.arrival_ms, one.waiting_since_ms)
                    for one in messages
                ],
            )
