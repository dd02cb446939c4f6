"""What people did or were told, as plain rows of JSON, apart from what the detector learned.

Each alarm, mark, gas name and calibration is a row, so one that cannot be read costs no other.
"""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import orjson
from pydantic import ValidationError

from firedamp.alarms.snapshot import Form
from firedamp.domain.errors import UNREADABLE
from firedamp.domain.time import now_ms
from firedamp.state.database import Database
from firedamp_schemas.names import DeviceKey

WHOLE_SITE = ""
"""Takes the device's place in the key of a site's own records."""

Memory = TypeVar("Memory")
_Item = int | str | None
"""A row's position in a list, its key in a mapping, or None for a single value."""
_OF_DEVICE = "site = ? AND device = ?"
_NAME = "site || '/' || device || ' ' || field || coalesce(' ' || item, '')"


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database
        database.require("record", "progress", "unlearned")

    @property
    def are_complete(self) -> bool:
        """False in a new file and in the first release's, until every device has been saved."""
        return bool(self._database.query("SELECT has_records FROM progress")[0][0])

    def mark_complete(self) -> None:
        with self._database.transaction() as connection:
            connection.execute("UPDATE progress SET has_records = TRUE")

    def owners(self) -> list[DeviceKey]:
        """The devices and sites that have records."""
        return list(
            map(DeviceKey._make, self._database.query("SELECT DISTINCT site, device FROM record"))
        )

    def save(self, key: DeviceKey, fields: dict[str, Any], version: int) -> None:
        """Make these a device's records, writing only the rows that differ."""
        wanted = dict.fromkeys((*row, version) for row in _rows_of(fields))
        with self._database.transaction() as connection:
            statement = f"SELECT field, item, body, version, rowid FROM record WHERE {_OF_DEVICE}"
            kept = {row[:-1]: row[-1] for row in connection.execute(statement, key)}
            connection.executemany(
                "DELETE FROM record WHERE rowid = ?",
                [(rowid,) for row, rowid in kept.items() if row not in wanted],
            )
            connection.executemany(
                "INSERT INTO record VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(*key, *row, now_ms()) for row in wanted if row not in kept],
            )

    def load(self, key: DeviceKey, form: Form[Memory]) -> Memory | None:
        """What can be read of a device's records. The rest is set aside."""
        self._database.read("record", _NAME, "body", orjson.loads, _OF_DEVICE, *key)
        statement = (
            f"SELECT field, item, body, version FROM record WHERE {_OF_DEVICE} ORDER BY item"
        )
        while rows := self._database.query(statement, *key):
            try:
                return form.read(_fields_of(rows), rows[0][3])
            except UNREADABLE as error:
                where, parameters = _rows_to_blame(rows, error)
                self._database.set_aside(
                    "record", _NAME, "body", error, f"{_OF_DEVICE} AND {where}", *key, *parameters
                )
        return None

    def unlearned(self) -> list[DeviceKey]:
        """The devices whose learned state has yet to be rebuilt from the stored readings."""
        return list(map(DeviceKey._make, self._database.query("SELECT * FROM unlearned")))

    def save_unlearned(self, keys: Iterable[DeviceKey]) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM unlearned")
            connection.executemany("INSERT INTO unlearned VALUES (?, ?)", keys)


def _rows_of(fields: dict[str, Any]) -> Iterator[tuple[str, _Item, str]]:
    for field, value in fields.items():
        items: Iterable[tuple[_Item, Any]] = [(None, value)]
        if isinstance(value, list | dict) and value:
            items = value.items() if isinstance(value, dict) else enumerate(value)
        for item, body in items:
            yield field, item, orjson.dumps(body).decode()


def _fields_of(rows: list[Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for field, item, body, _ in rows:
        if item is None:
            fields[field] = orjson.loads(body)
        elif isinstance(item, int):
            fields.setdefault(field, []).append(orjson.loads(body))
        else:
            fields.setdefault(field, {})[item] = orjson.loads(body)
    return fields


def _rows_to_blame(rows: list[Any], error: Exception) -> tuple[str, list[Any]]:
    """A condition for the row that failed, or else for its field, or else for them all."""
    place = error.errors()[0]["loc"] if isinstance(error, ValidationError) else ()
    field, item, *_ = (*place, None, None)
    items = [row[1] for row in rows if row[0] == field]
    if isinstance(item, int) and item < len(items):
        item = items[item]
    if item in items:
        return "field = ? AND item IS ?", [field, item]
    return ("field = ?", [field]) if items else ("TRUE", [])
