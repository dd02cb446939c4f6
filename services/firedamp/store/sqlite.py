"""The store that needs no server: one SQLite file, with each row's fields as a JSON object."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from sqlite3 import Connection

import numpy as np
import orjson
from numpy.typing import NDArray

from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.steps import reduce_to_steps
from firedamp.domain.time import ALL_TIME, Span
from firedamp.state.database import Database, DiskError
from firedamp.store.base import ROUTINE_MEASUREMENTS, StoreUnavailableError
from firedamp.store.rows import format_fields
from firedamp_schemas.names import DeviceKey

ROWS_PER_CHUNK = 2_000
_KEY_COLUMNS = {"device": "site, name", "series": "measurement, tags"}
_MERGE = "ON CONFLICT DO UPDATE SET fields = json_patch(fields, excluded.fields)"


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def _database(self) -> Database:
        """Open the file on first use, so that a bad one is an outage and ends no service."""
        database = Database(self._path)
        database.require("device", "reading", "series", "point")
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
        with _unavailable_on_disk_error(), self._database.transaction() as connection:
            rows = list(_point_rows(connection, points))
            connection.executemany(f"INSERT INTO point VALUES (?, ?, ?) {_MERGE}", rows)

    def devices(self) -> list[DeviceKey]:
        return sorted(map(DeviceKey._make, self._database.query("SELECT site, name FROM device")))

    def read_readings(self, device: DeviceKey, span: Span = ALL_TIME) -> Iterator[Readings]:
        statement = """
            SELECT time, fields FROM reading
            WHERE device = (SELECT id FROM device WHERE site = ? AND name = ?)
            AND time >= ? AND time < ? ORDER BY time LIMIT ?
        """
        while rows := self._database.query(statement, *device, *span, ROWS_PER_CHUNK):
            yield _to_readings(device, rows)
            span = Span(rows[-1][0] + 1, span.end_ms)

    def summarise(self, device: DeviceKey, span: Span, step_ms: int) -> Readings:
        return reduce_to_steps(device, self.read_readings(device, span), step_ms).mean

    def extremes(self, device: DeviceKey, span: Span, step_ms: int) -> tuple[Readings, Readings]:
        steps = reduce_to_steps(device, self.read_readings(device, span), step_ms)
        return steps.least, steps.greatest

    def steps_with_readings(self, device: DeviceKey, span: Span, step_ms: int) -> NDArray[np.int64]:
        # One look-up in the index for each step, however many readings it holds.
        first_from = """(
            SELECT min(time) FROM reading
            WHERE device = (SELECT id FROM device WHERE site = ?1 AND name = ?2)
            AND time >= {} AND time < ?4
        )"""
        statement = f"""
            WITH RECURSIVE firsts(first) AS (
                SELECT {first_from.format("?3")}
                UNION ALL
                SELECT {first_from.format("(first / ?5 + 1) * ?5")} FROM firsts WHERE first NOT NULL
            )
            SELECT json_group_array(first / ?5 * ?5) FROM firsts WHERE first NOT NULL
        """
        ((starts,),) = self._database.query(statement, *device, *span, step_ms)
        return np.array(orjson.loads(starts), np.int64)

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
        wanted = _tag_texts(tags or {})
        rows = self._database.query(
            "SELECT tags, time, fields FROM series JOIN point ON series = id "
            "WHERE measurement = ? AND time >= ? AND time < ?"
            f"{' AND instr(tags, ?)' * len(wanted)} ORDER BY time, tags",
            measurement,
            *span,
            *wanted,
        )
        return [
            Point(measurement, orjson.loads(own_tags), time, orjson.loads(fields))
            for own_tags, time, fields in rows
        ]

    def points_of(self, device: DeviceKey, span: Span) -> Iterator[list[Point]]:
        statement = (
            "SELECT time, fields FROM point WHERE series = ? AND time >= ? AND time < ? "
            f"ORDER BY time LIMIT {ROWS_PER_CHUNK}"
        )
        for series, measurement, tags in self._series_of(device):
            start_ms, own_tags = span.start_ms, orjson.loads(tags)
            while rows := self._database.query(statement, series, start_ms, span.end_ms):
                yield [Point(measurement, own_tags, time, orjson.loads(row)) for time, row in rows]
                start_ms = rows[-1][0] + 1

    def delete_device(self, device: DeviceKey, span: Span) -> None:
        with _unavailable_on_disk_error():
            for series, *_ in self._series_of(device):
                self._delete_span("point", "series", series, span)
            statement = "SELECT id FROM device WHERE site = ? AND name = ?"
            for (number,) in self._database.query(statement, *device):
                self._delete_span("reading", "device", number, span)
                with self._database.transaction() as connection:
                    connection.execute(
                        "DELETE FROM device WHERE id = ?1 "
                        "AND NOT EXISTS (SELECT 1 FROM reading WHERE device = ?1)",
                        (number,),
                    )

    def _series_of(self, device: DeviceKey) -> list[tuple[int, str, str]]:
        statement = (
            "SELECT id, measurement, tags FROM series "
            "WHERE json_extract(tags, '$.site') = ? AND json_extract(tags, '$.device') = ?"
        )
        return self._database.query(statement, *device)

    def _delete_span(self, table: str, owner: str, number: int, span: Span) -> None:
        """A chunk at a time, so that the other services' writes get their turns."""
        statement = f"""
            DELETE FROM {table} WHERE {owner} = ?1 AND time IN (
                SELECT time FROM {table} WHERE {owner} = ?1 AND time >= ?2 AND time < ?3
                LIMIT {10 * ROWS_PER_CHUNK}
            )
        """
        deleted = 1
        while deleted:
            with self._database.transaction() as connection:
                deleted = connection.execute(statement, (number, *span)).rowcount

    def sample_points(
        self,
        measurement: str,
        fields: Sequence[str],
        span: Span,
        tags: Mapping[str, str],
        step_ms: int,
    ) -> list[Point]:
        # One look-up in the index for each step, as in `steps_with_readings`.
        first_from = "(SELECT min(time) FROM point WHERE series = id AND time >= {} AND time < ?3)"
        wanted = _tag_texts(tags)
        statement = f"""
            WITH RECURSIVE firsts(id, tags, first) AS (
                SELECT id, tags, {first_from.format("?2")} FROM series
                WHERE measurement = ?1 AND ?4 {" AND instr(tags, ?)" * len(wanted)}
                UNION ALL
                SELECT id, tags, {first_from.format("(first / ?4 + 1) * ?4")} FROM firsts
                WHERE first NOT NULL
            )
            SELECT tags, first / ?4 * ?4, fields FROM firsts
            CROSS JOIN point ON series = id AND time = first ORDER BY first
        """
        points = []
        for own, time, text in self._database.query(
            statement, measurement, *span, step_ms, *wanted
        ):
            stored = orjson.loads(text)
            chosen = {name: stored[name] for name in fields if name in stored}
            points.append(Point(measurement, orjson.loads(own), time, chosen))
        return points

    def delete_before(self, time_ms: int) -> None:
        with _unavailable_on_disk_error():
            self._delete_each("reading", "device", time_ms, "SELECT id FROM device")
            routine = f"SELECT id FROM series WHERE measurement IN {ROUTINE_MEASUREMENTS}"
            self._delete_each("point", "series", time_ms, routine)
            self._database.release_space()

    def _delete_each(self, table: str, owner: str, time_ms: int, owners: str) -> None:
        """One owner's rows at a time, so that the other services' writes get their turns."""
        for (number,) in self._database.query(owners):
            with self._database.transaction() as connection:
                statement = f"DELETE FROM {table} WHERE {owner} = ? AND time < ?"
                connection.execute(statement, (number, time_ms))

    def close(self) -> None:
        if database := vars(self).get("_database"):
            database.close()


@contextmanager
def _unavailable_on_disk_error() -> Iterator[None]:
    try:
        yield
    except DiskError as error:
        raise StoreUnavailableError(str(error)) from error


def _tag_texts(tags: Mapping[str, str]) -> list[str]:
    """Inside a JSON string every quote is escaped, so each of these can only match a whole tag."""
    return [orjson.dumps({key: value})[1:-1].decode() for key, value in tags.items()]


def _reading_rows(connection: Connection, batch: Readings) -> Iterator[tuple[int, int, bytes]]:
    indices = batch.device_index.tolist()
    ids = {index: _id_of(connection, "device", batch.devices[index]) for index in set(indices)}
    fields = format_fields(batch, lambda channel: orjson.dumps(channel) + b":")
    return zip([ids[index] for index in indices], batch.times.tolist(), fields, strict=True)


def _id_of(connection: Connection, table: str, key: tuple[str, str]) -> int:
    """The id of a device or a series, which is added if it is new."""
    columns = _KEY_COLUMNS[table]
    row = connection.execute(f"SELECT id FROM {table} WHERE ({columns}) = (?, ?)", key).fetchone()
    insert = f"INSERT INTO {table} ({columns}) VALUES (?, ?) RETURNING id"
    return int((row or connection.execute(insert, key).fetchone())[0])


def _point_rows(connection: Connection, points: Sequence[Point]) -> Iterator[tuple[int, int, str]]:
    for point in points:
        fields = {
            name: value if isinstance(value, str | bool) else float(value)
            for name, value in point.fields.items()
            if isinstance(value, str) or math.isfinite(value)
        }
        if fields:
            tags = {key: value for key, value in sorted(point.tags.items()) if value}
            series = _id_of(connection, "series", (point.measurement, orjson.dumps(tags).decode()))
            yield series, int(point.time_ms), orjson.dumps(fields).decode()


def _to_readings(device: DeviceKey, rows: Sequence[tuple[int, str]]) -> Readings:
    times, texts = zip(*rows, strict=True)
    fields = orjson.loads(f"[{','.join(texts)}]")
    channels = sorted(set[str]().union(*fields))
    columns = [[row.get(channel, math.nan) for row in fields] for channel in channels]
    return Readings.of_device(device, channels, times, np.array(columns).T.copy())
