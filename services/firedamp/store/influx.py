"""InfluxDB through `/write` and InfluxQL, the protocol that versions 1 and 2 share."""

import re
import ssl
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import httpx
import numpy as np
import orjson
from numpy.typing import NDArray

from firedamp.domain.errors import FiredampError
from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.time import ALL_TIME, Span
from firedamp.store.base import (
    ROUTINE_MEASUREMENTS,
    StoreLoginError,
    StoreRefusedError,
    StoreSetupError,
    StoreUnavailableError,
)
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
ROWS_PER_CHUNK = 20_000
_WRITE_TIMEOUT = httpx.Timeout(20, connect=3)
_QUERY_TIMEOUT = httpx.Timeout(300, connect=3)
_BAD_DATA = {400, 413, 422}
_CONFLICT = re.compile(r'field type conflict: input field "(.*?)" on measurement')
_DROPPED = re.compile(r"dropped=(\d+)")

Series = dict[str, Any]


class InfluxStore:
    def __init__(
        self,
        url: str,
        username: str | None = None,
        password: str | None = None,
        ca_file: Path | None = None,
    ) -> None:
        """`url` is `http://HOST:PORT/DATABASE`. On 2.x the password is a token."""
        server, _, database = url.rstrip("/").rpartition("/")
        self._url, self._database = url, unquote(database)
        self._password = password
        self._version: str | None = None
        secure = url.startswith("https")
        try:
            # Loading the system's certificates takes longer than most commands do.
            tls = ssl.create_default_context(cafile=ca_file) if secure else False
        except OSError as error:
            raise FiredampError(f"cannot load {ca_file}: {error}") from error
        self._http = httpx.Client(
            base_url=server,
            params={"db": self._database},
            auth=(username or "firedamp", password) if password else None,
            headers={"Accept-Encoding": "identity"},
            verify=tls,
            trust_env=False,
        )

    def check(self) -> None:
        self._refuse_version_3()
        with self._errors():
            response = self._http.get("/query", params={"q": "SHOW DATABASES"}, timeout=3)
        if response.status_code != httpx.codes.FORBIDDEN:  # A login may be allowed only to write.
            self._raise_unless_ok(response)

    def write_readings(self, *batches: Readings) -> None:
        # While the database works on one request, the next is being encoded.
        with ThreadPoolExecutor(1) as encoder:
            for lines in encoder.map(_encode_all, _group_by_request(batches)):
                self._write(lines)

    def write_points(self, points: Sequence[Point]) -> None:
        for start in range(0, len(points), LINES_PER_WRITE):
            lines = map(encode_point, points[start : start + LINES_PER_WRITE])
            self._write([line for line in lines if line])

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
        # Each channel costs the server as much as the first, so the others only fill its gaps.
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

    def close(self) -> None:
        self._http.close()

    def query(self, statement: str, rows_per_chunk: int = 0) -> Iterator[Series]:
        """Run InfluxQL and yield each chunk of each series, with times in milliseconds."""
        self._refuse_version_3()
        chunk_size = rows_per_chunk or ROWS_PER_CHUNK
        parameters = {"epoch": "ms", "chunked": "true", "chunk_size": str(chunk_size)}
        with (
            self._errors(),
            self._http.stream(
                "POST", "/query", params=parameters, data={"q": statement}, timeout=_QUERY_TIMEOUT
            ) as response,
        ):
            self._raise_unless_ok(response)
            for document in _lines(response):
                for result in orjson.loads(document).get("results", []):
                    if "error" in result:  # A failed statement still comes with status 200.
                        raise StoreUnavailableError(self._complaint(result["error"]))
                    yield from (one for one in result.get("series", []) if one.get("values"))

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

    def _write(self, lines: list[bytes]) -> None:
        if not lines:
            return
        self._refuse_version_3()
        response = self._post(lines)
        if response.status_code == httpx.codes.NOT_FOUND:
            self._create_database()
            response = self._post(lines)
        if response.status_code in _BAD_DATA and not _is_wrong_scheme(response):
            cause = _explanation(response)
            conflict, dropped = _CONFLICT.search(cause), _DROPPED.search(cause)
            raise StoreRefusedError(
                self._complaint(cause),
                conflict[1] if conflict else None,
                int(dropped[1]) if dropped else None,
            )
        self._raise_unless_ok(response)

    def _create_database(self) -> None:
        try:
            list(self.query(f"CREATE DATABASE {quote_name(self._database)}"))
        except StoreUnavailableError as error:
            if "not implemented" not in str(error):  # That is how version 2 declines.
                raise
            name = self._database
            raise StoreSetupError(
                self._complaint(
                    f"it has no bucket {name}, or this token cannot see it; create one with "
                    f"`influx bucket create --name {name}` (before InfluxDB 2.4, also map it "
                    "with `influx v1 dbrp create`)"
                )
            ) from None

    def _refuse_version_3(self) -> None:
        """It takes the same requests, but answers some of them in part, and says nothing."""
        if self._version is None:
            with self._errors():
                response = self._http.get("/ping", timeout=3)
                if response.status_code == httpx.codes.UNAUTHORIZED and self._password:
                    token = {b"Authorization": f"Bearer {self._password}".encode()}
                    response = self._http.get("/ping", headers=token, auth=None, timeout=3)
            if response.is_server_error:  # A proxy, while the store is down.
                self._raise_unless_ok(response)
            self._version = response.headers.get("x-influxdb-version", "").lstrip("v")
        if self._version.startswith("3."):
            raise StoreSetupError(
                self._complaint(
                    f"it is InfluxDB {self._version}, which cannot delete readings and leaves "
                    "older ones out of its answers; use InfluxDB 1 or 2, or SQLite"
                )
            )

    def _post(self, lines: list[bytes]) -> httpx.Response:
        with self._errors():
            return self._http.post(
                "/write",
                params={"precision": "ms"},
                content=b"\n".join(lines),
                timeout=_WRITE_TIMEOUT,
            )

    def _raise_unless_ok(self, response: httpx.Response) -> None:
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise StoreLoginError(self._complaint("it refused the user name or password"))
        if not response.is_success:
            response.read()
            raise StoreUnavailableError(self._complaint(f"{response.status_code} {response.text}"))

    def _complaint(self, cause: str) -> str:
        return f"the store at {self._url}: {' '.join(cause.split())[:300]}"

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (httpx.HTTPError, orjson.JSONDecodeError) as error:
            raise StoreUnavailableError(f"cannot reach {self._complaint(str(error))}") from error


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


def _explanation(response: httpx.Response) -> str:
    with suppress(orjson.JSONDecodeError, AttributeError):
        body = orjson.loads(response.content)
        return str(body.get("error") or body.get("message") or response.text)
    return response.text


def _is_wrong_scheme(response: httpx.Response) -> bool:
    """InfluxDB explains itself in JSON. A bare 400 is a TLS port or a proxy, not bad data."""
    return response.status_code == httpx.codes.BAD_REQUEST and not response.text.startswith("{")


def _lines(response: httpx.Response) -> Iterator[bytearray]:
    """Unlike `iter_lines`, this decodes no text, and breaks at no character but the newline."""
    pending = bytearray()
    for data in response.iter_bytes():
        pending += data
        if b"\n" in data:
            *lines, pending = pending.split(b"\n")
            yield from filter(None, lines)
    if pending:
        yield pending


def _to_points(series: Series) -> Iterator[Point]:
    tags = {key: value for key, value in series.get("tags", {}).items() if value}
    for time_ms, *values in series["values"]:
        fields = {
            name: float(value) if type(value) is int else value
            for name, value in zip(series["columns"][1:], values, strict=True)
            if value is not None
        }
        yield Point(series["name"], tags, time_ms, fields)
