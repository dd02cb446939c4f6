"""The queue on local disk in which readings and points wait for the store."""

from collections.abc import Sequence
from typing import NamedTuple

import orjson

from firedamp.domain.errors import UNREADABLE
from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.state.database import Database

ROWS_PER_ENTRY = 5_000
LOAD_BYTES = 2_000_000


class Load(NamedTuple):
    """The oldest entries, as many as are worth writing together."""

    batches: list[Readings]
    points: list[Point]
    end: int


class Outbox:
    """First in, first out. Any thread may add; only one may remove.

    An entry's key is the running total of bytes at its end, which gives the queue's size without
    a scan, and without a counter that a rollback could put wrong.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        database.require("outbox")

    @property
    def size_bytes(self) -> int:
        rows = self._database.query(
            """SELECT (SELECT max(total) FROM outbox) - total + length(data)
            FROM outbox ORDER BY total LIMIT 1"""
        )
        return int(rows[0][0]) if rows else 0

    def add_readings(self, readings: Readings) -> None:
        for chunk in readings.chunks(ROWS_PER_ENTRY):
            self._add("readings", chunk.to_bytes())

    def add_points(self, points: Sequence[Point]) -> None:
        if points:
            self._add("points", orjson.dumps(points, default=list))

    def oldest(self, after: int = 0) -> Load | None:
        """An entry that cannot be read is set aside, so that it holds up no other."""
        rows = self._database.query(
            """SELECT * FROM outbox WHERE total > ?1
            AND total <= (SELECT min(total) FROM outbox WHERE total > ?1) + ?2""",
            after,
            LOAD_BYTES,
        )
        if not rows:
            return None
        load = Load([], [], after)
        for total, kind, data in rows:
            try:
                if kind == "readings":
                    load.batches.append(Readings.from_bytes(data))
                else:
                    load.points.extend(_points_from(data))
            except UNREADABLE as error:
                self._database.set_aside("outbox", "total", "data", error, "total = ?", total)
            else:  # The key of an entry that was set aside may be given again.
                load = load._replace(end=total)
        return load

    def waiting_points(self) -> list[Point]:
        """Every point that the store has yet to take, oldest first."""
        entries = self._database.read("outbox", "total", "data", _points_from, "kind = 'points'")
        return [point for points in entries.values() for point in points]

    def remove(self, through: int) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM outbox WHERE total <= ?", (through,))

    def _add(self, kind: str, data: bytes) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO outbox SELECT coalesce(max(total), 0) + ?, ?, ? FROM outbox",
                (len(data), kind, data),
            )


def _points_from(data: bytes) -> list[Point]:
    # JSON turns NaN into null, and a store would leave such a field out.
    return [
        Point(measurement, tags, time_ms, {k: v for k, v in fields.items() if v is not None})
        for measurement, tags, time_ms, fields in orjson.loads(data)
    ]
