"""The store that needs no server: one SQLite file, with each row's fields as a JSON object."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from sqlite3 import Connection

import numpy as np
import orjson

from firedamp.database import Database, DiskError
from firedamp.readings import Readings
from firedamp.store.base import ALL_TIME, Point, Span, Statistic, StoreUnavailableError
from firedamp.store.rows import format_fields
from firedamp_schemas.names import DeviceKey

ROWS_PER_CHUNK = 20_000
_AGGREGATES = {"mean": "avg", "min": "min", "max": "max"}
_MERGE = "ON CONFLICT DO UPDATE SET fields = json_patch(fields, excluded.fields)"
_OF_DEVICE = """
    device = (SELECT id FROM device WHERE site = ? AND name = ?) AND time >= ? AND time < ?
"""


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def _database(self) -> Database:
        """Opened on first use, so that a bad file is an outage and not the end of a service."""
        database = Database(self._path)
        database.define(
            """CREATE TABLE IF NOT EXISTS device (
                id INTEGER PRIMARY KEY, site TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (site, name)
            )""",
            """CREATE TABLE IF NOT EXISTS reading (
                device INTEGER, time INTEGER, fields TEXT NOT NULL, PRIMARY KEY (device, time)
            ) WITHOUT ROWID""",
            """CREATE TABLE IF NOT EXISTS point (
                measurement TEXT, time INTEGER, tags TEXT, fields TEXT NOT NULL,
                PRIMARY KEY (measurement, time, tags)
            ) WITHOUT ROWID""",
        )
        return database

    def check(self) -> None:
        with _unavailable_on_disk_error():
            self._database.query("SELECT 1 FROM device LIMIT 1")

    def write_readings(self, *batches: Readings) -> None:
        with _unavailable_on_disk_error(), self._database.transaction() as connection:
            for batch in batches:
                connection.executemany(
                    f"INSERT INTO reading VALUES (?, ?, '{{' || ? || '}}') {_MERGE}",
                    _reading_rows(connection, batch),
                )

    def write_points(self, points: Sequence[Point]) -> None:
        rows = [row for point in points if (row := _point_row(point))]
        with _unavailable_on_disk_error(), self._database.transaction() as connection:
            connection.executemany(f"INSERT INTO point VALUES (?, ?, ?, ?) {_MERGE}", rows)

    def devices(self) -> list[DeviceKey]:
        return sorted(map(DeviceKey._make, self._database.query("SELECT site, name FROM device")))

    def read_readings(self, device: DeviceKey, span: Span = ALL_TIME) -> Iterator[Readings]:
        statement = f"SELECT time, fields FROM reading WHERE {_OF_DEVICE} ORDER BY time LIMIT ?"
        while rows := self._database.query(statement, *device, *span, ROWS_PER_CHUNK):
            yield _to_readings(device, {time: orjson.loads(fields) for time, fields in rows})
            span = Span(rows[-1][0] + 1, span.end_ms)

    def summarise(
        self, device: DeviceKey, span: Span, step_ms: int, statistic: Statistic = "mean"
    ) -> Readings:
        rows = self._database.query(
            f"""
            SELECT time - (time % {step_ms:d} + {step_ms:d}) % {step_ms:d} AS step,
                   key, {_AGGREGATES[statistic]}(value)
            FROM reading, json_each(fields) WHERE {_OF_DEVICE} GROUP BY step, key ORDER BY step
            """,
            *device,
            *span,
        )
        steps: dict[int, dict[str, float]] = {}
        for step, channel, value in rows:
            steps.setdefault(step, {})[channel] = value
        return _to_readings(device, steps)

    def count_values(self, site: str, span: Span = ALL_TIME) -> dict[str, int]:
        statement = """
            SELECT key, count(*) FROM reading, json_each(fields)
            WHERE device IN (SELECT id FROM device WHERE site = ?) AND time >= ? AND time < ?
            GROUP BY key
        """
        return dict(self._database.query(statement, site, *span))

    def read_points(
        self, measurement: str, span: Span = ALL_TIME, tags: Mapping[str, str] | None = None
    ) -> list[Point]:
        # Inside a JSON string every quote is escaped, so this text can only match a whole tag.
        wanted = [orjson.dumps({key: value})[1:-1].decode() for key, value in (tags or {}).items()]
        rows = self._database.query(
            "SELECT tags, time, fields FROM point WHERE measurement = ? AND time >= ? AND time < ?"
            f"{' AND instr(tags, ?)' * len(wanted)} ORDER BY time",
            measurement,
            *span,
            *wanted,
        )
        return [
            Point(measurement, orjson.loads(own_tags), time, orjson.loads(fields))
            for own_tags, time, fields in rows
        ]

    def delete_before(self, time_ms: int) -> None:
        with _unavailable_on_disk_error():
            # A device at a time, so that the other services' writes get their turns.
            for (device,) in self._database.query("SELECT id FROM device"):
                with self._database.transaction() as connection:
                    connection.execute(
                        "DELETE FROM reading WHERE device = ? AND time < ?", (device, time_ms)
                    )
            self._database.release_space()

    def close(self) -> None:
        if database := vars(self).get("_database"):
            database.close()


@contextmanager
def _unavailable_on_disk_error() -> Iterator[None]:
    try:
        yield
    except DiskError as error:
        raise StoreUnavailableError(str(error)) from error


def _reading_rows(connection: Connection, batch: Readings) -> Iterator[tuple[int, int, bytes]]:
    indices = batch.device_index.tolist()
    ids = {index: _device_id(connection, batch.devices[index]) for index in set(indices)}
    fields = format_fields(batch, lambda channel: orjson.dumps(channel) + b":")
    return zip([ids[index] for index in indices], batch.times.tolist(), fields, strict=True)


def _device_id(connection: Connection, key: DeviceKey) -> int:
    row = connection.execute("SELECT id FROM device WHERE site = ? AND name = ?", key).fetchone()
    insert = "INSERT INTO device (site, name) VALUES (?, ?) RETURNING id"
    return int((row or connection.execute(insert, key).fetchone())[0])


def _point_row(point: Point) -> tuple[str, int, str, str] | None:
    fields = {
        name: value if isinstance(value, str | bool) else float(value)
        for name, value in point.fields.items()
        if isinstance(value, str) or math.isfinite(value)
    }
    if not fields:
        return None
    tags = {key: value for key, value in sorted(point.tags.items()) if value}
    return (
        point.measurement,
        int(point.time_ms),
        orjson.dumps(tags).decode(),
        orjson.dumps(fields).decode(),
    )


def _to_readings(device: DeviceKey, rows: Mapping[int, Mapping[str, float]]) -> Readings:
    channels = sorted(set[str]().union(*rows.values()))
    columns = [[row.get(channel, math.nan) for row in rows.values()] for channel in channels]
    return Readings.of_device(device, channels, list(rows), np.array(columns).T.copy())
