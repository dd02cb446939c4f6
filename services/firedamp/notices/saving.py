"""Keeps a copy of the notifier's notices, stories and calls on disk."""

from contextlib import suppress
from threading import Lock
from typing import TypeVar

from pydantic import BaseModel

from firedamp.state.database import Database, DiskError

Record = TypeVar("Record", bound=BaseModel)
Row = tuple[str, str]
"""A record's type and key."""


class SavedCopy:
    """A change counts as unsaved until `commit` has itself seen it committed.

    So the transaction around `save` may be rolled back, and nothing is lost. Whoever changes a
    record must hold `lock`.
    """

    def __init__(self, database: Database, lock: Lock) -> None:
        database.require("notification")
        self._database, self._lock = database, lock
        self._unsaved: dict[Row, BaseModel | None] = {}
        self._being_saved: dict[Row, str | None] = {}

    def load(self, record_type: str, model: type[Record]) -> dict[str, Record]:
        parse = model.model_validate_json
        return self._database.read("notification", "key", "record", parse, "type = ?", record_type)

    def put(self, record_type: str, key: str, record: BaseModel | None) -> None:
        """Note that a record has changed or, if it is None, that it has gone."""
        self._unsaved[record_type, key] = record

    def save(self) -> None:
        """Write the unsaved changes, as part of the caller's transaction if one is open."""
        if not (self._unsaved or self._being_saved):
            return
        with self._database.transaction() as connection:
            with self._lock:
                for row, record in self._unsaved.items():
                    self._being_saved[row] = record.model_dump_json() if record else None
                self._unsaved.clear()
                changes = list(self._being_saved.items())
            connection.executemany(
                "INSERT INTO notification VALUES (?, ?, ?) "
                "ON CONFLICT DO UPDATE SET record = excluded.record",
                [(*row, text) for row, text in changes if text],
            )
            connection.executemany(
                "DELETE FROM notification WHERE type = ? AND key = ?",
                [row for row, text in changes if text is None],
            )

    def commit(self) -> None:
        """Save in a transaction of our own. The stream service reports a disk that fails."""
        if not (self._unsaved or self._being_saved):
            return
        with suppress(DiskError):
            with self._database.transaction():
                self.save()
                written = dict(self._being_saved)
            with self._lock:
                for row, text in written.items():
                    if row in self._being_saved and self._being_saved[row] == text:
                        del self._being_saved[row]
