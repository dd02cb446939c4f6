"""The store on InfluxDB: how readings and points are written, and the InfluxQL that reads them."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.time import ALL_TIME, Span
from firedamp.store.base import ROUTINE_MEASUREMENTS
from firedamp.store.influx_client import InfluxClient, Series
from firedamp.store.influxql import (
    quote_name,
    results_of,
    tag_conditions,
    to_readings,
    where_clause,
)
from firedamp.store.line_protocol import encode_point, encode_readings
from firedamp_schemas.names import DeviceKey

LINES_PER_WRITE = 5_000
_GAPS_WORTH_A_QUERY_EACH = 20


class InfluxStore(InfluxClient):
    def write_readings(self, *batches: Readings) -> None:
        # While the database works on one request, the next is being encoded. Live readings fit
        # in one, and then no thread is started.
        first, *later = _group_by_request(batches)
        with ThreadPoolExecutor(1) as encoder:
            for lines in chain([_encode_all(first)], encoder.map(_encode_all, later)):
                self.write_lines(lines)

    def write_points(self, points: Sequence[Point]) -> None:
        for start in range(0, len(points), LINES_PER_WRITE):
            lines = map(encode_point, points[start : start + LINES_PER_WRITE])
            self.write_lines([line for line in lines if line])

    def devices(self) -> list[DeviceKey]:
        return sorted(
            DeviceKey(site, device)
            for site in self._tag_values("site", {})
            for device in self._tag_values("device", {"site": site})
        )

    def read_readings(self, device: DeviceKey, span: Span = ALL_TIME) -> Iterator[Readings]:
        where = where_clause(span, device._asdict())
        for series in self.query(f'SELECT *::field FROM "reading" {where}'):
            if len(batch := to_readings(device, series["columns"][1:], series["values"])):
                yield batch

    def summarise(self, device: DeviceKey, span: Span, step_ms: int) -> Readings:
        (means,) = self._by_step(device, span, step_ms, ["mean"])
        return means

    def extremes(self, device: DeviceKey, span: Span, step_ms: int) -> tuple[Readings, Readings]:
        least, greatest = self._by_step(device, span, step_ms, ["min", "max"])
        return least, greatest

    def steps_with_readings(self, device: DeviceKey, span: Span, step_ms: int) -> NDArray[np.int64]:
        # Each channel costs the server as much as the first, so the others are asked for only where
        # it has gaps.
        where = where_clause(span, device._asdict())
        firsts = list(self.query(f'SELECT *::field FROM "reading" {where} LIMIT 1'))
        if not firsts:
            return np.empty(0, np.int64)
        cells = zip(firsts[0]["columns"][1:], firsts[0]["values"][0][1:], strict=True)
        channel = next(name for name, value in cells if value is not None)
        starts = self._steps_holding(quote_name(channel), device, span, step_ms)
        ends = [*starts[1:], span.end_ms]
        pairs = zip(starts, ends, strict=True)
        gaps = [Span(start + step_ms, end) for start, end in pairs if start + step_ms < end]
        for gap in gaps if len(gaps) <= _GAPS_WORTH_A_QUERY_EACH else [span]:
            starts += self._steps_holding("*", device, gap, step_ms)
        return np.unique(starts)

    def _steps_holding(self, fields: str, device: DeviceKey, span: Span, step_ms: int) -> list[int]:
        statement = (
            f'SELECT count({fields}) FROM "reading" {where_clause(span, device._asdict())} '
            f"GROUP BY time({step_ms:d}ms) fill(none)"
        )
        return [row[0] for series in self.query(statement) for row in series["values"]]

    def count_values(self, site: str, span: Span = ALL_TIME) -> dict[str, int]:
        return {
            name.removeprefix("count_"): count
            for series in self.query(
                f'SELECT count(*) FROM "reading" {where_clause(span, {"site": site})}'
            )
            for name, count in zip(series["columns"][1:], series["values"][0][1:], strict=True)
            if count
        }

    def read_points(
        self, measurement: str, span: Span = ALL_TIME, tags: Mapping[str, str] | None = None
    ) -> list[Point]:
        statement = (
            f"SELECT * FROM {quote_name(measurement)} {where_clause(span, tags or {})} GROUP BY *"
        )
        points = [point for series in self.query(statement) for point in _to_points(series)]
        return sorted(points, key=lambda point: point.time_ms)

    def sample_points(
        self,
        measurement: str,
        fields: Sequence[str],
        span: Span,
        tags: Mapping[str, str],
        step_ms: int,
    ) -> list[Point]:
        firsts = ", ".join(f"first({name}) AS {name}" for name in map(quote_name, fields))
        statement = (
            f"SELECT {firsts} FROM {quote_name(measurement)} {where_clause(span, tags)} "
            f"GROUP BY time({step_ms:d}ms), * fill(none)"
        )
        points = [point for series in self.query(statement) for point in _to_points(series)]
        return sorted(points, key=lambda point: point.time_ms)

    def all_points(self) -> Iterator[Point]:
        """Everything but the readings, in no order. A point can be large, so few are held."""
        for name in sorted(self._measurements() - {"reading"}):
            for series in self.query(f"SELECT * FROM {quote_name(name)} GROUP BY *", 200):
                yield from _to_points(series)

    def points_of(self, device: DeviceKey, span: Span) -> Iterator[list[Point]]:
        where = where_clause(span, device._asdict())
        for name in sorted(self._measurements() - {"reading"}):
            for series in self.query(f"SELECT * FROM {quote_name(name)} {where} GROUP BY *", 2_000):
                yield list(_to_points(series))

    def delete_device(self, device: DeviceKey, span: Span) -> None:
        where = where_clause(span, device._asdict())
        for name in self._measurements():
            list(self.query(f"DELETE FROM {quote_name(name)} {where}"))

    def delete_before(self, time_ms: int) -> None:
        for measurement in ("reading", *ROUTINE_MEASUREMENTS):
            list(self.query(f'DELETE FROM "{measurement}" WHERE time < {time_ms:d}ms'))

    def _measurements(self) -> set[str]:
        return {name for series in self.query("SHOW MEASUREMENTS") for (name,) in series["values"]}

    def _by_step(
        self, device: DeviceKey, span: Span, step_ms: int, functions: Sequence[str]
    ) -> list[Readings]:
        """A batch for each function, all from one query."""
        chunks = list(
            self.query(
                f'SELECT {", ".join(f"{name}(*)" for name in functions)} FROM "reading" '
                f"{where_clause(span, device._asdict())} GROUP BY time({step_ms:d}ms) fill(none)"
            )
        )
        if not chunks:
            return [Readings.of_device(device, [], [], []) for _ in functions]
        rows = [row for chunk in chunks for row in chunk["values"]]
        table = to_readings(device, chunks[0]["columns"][1:], rows)
        return [results_of(function, table) for function in functions]

    def _tag_values(self, key: str, tags: Mapping[str, str]) -> list[str]:
        statement = f'SHOW TAG VALUES FROM "reading" WITH KEY = {quote_name(key)}'
        if tags:
            statement += f" WHERE {' AND '.join(tag_conditions(tags))}"
        return [value for series in self.query(statement) for _, value in series["values"]]


def _group_by_request(batches: Sequence[Readings]) -> Iterator[list[Readings]]:
    group: list[Readings] = []
    rows = 0
    for batch in batches:
        for chunk in batch.chunks(LINES_PER_WRITE):
            if rows + len(chunk) > LINES_PER_WRITE:
                yield group
                group, rows = [], 0
            group.append(chunk)
            rows += len(chunk)
    yield group


def _encode_all(batches: Sequence[Readings]) -> list[bytes]:
    return [line for batch in batches for line in encode_readings(batch)]


def _to_points(series: Series) -> Iterator[Point]:
    tags = {key: value for key, value in series.get("tags", {}).items() if value}
    for time_ms, *values in series["values"]:
        fields = {
            name: float(value) if type(value) is int else value
            for name, value in zip(series["columns"][1:], values, strict=True)
            if value is not None
        }
        yield Point(series["name"], tags, time_ms, fields)
