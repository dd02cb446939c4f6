"""Talks to InfluxDB through `/write` and `/query`, which versions 1 and 2 share."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import httpx
import orjson

from firedamp.domain.errors import FiredampError
from firedamp.store.base import (
    StoreLoginError,
    StoreRefusedError,
    StoreSetupError,
    StoreUnavailableError,
)
from firedamp.store.influxql import (
    quote_name,
)

ROWS_PER_CHUNK = 20_000
_WRITE_TIMEOUT = httpx.Timeout(20, connect=3)
_QUERY_TIMEOUT = httpx.Timeout(300, connect=3)
_BAD_DATA = {400, 413, 422}
_CONFLICT = re.compile(r'field type conflict: input field "(.*?)" on measurement')
_DROPPED = re.compile(r"dropped=(\d+)")

Series = dict[str, Any]


class InfluxClient:
    """Sends lines and statements, and turns each failure into one of the store's errors."""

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

    def write_lines(self, lines: list[bytes]) -> None:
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
            # That is how version 2 declines to create a database.
            if "not implemented" not in str(error):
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
        """Refuse InfluxDB 3, which takes the same requests but silently answers some in part."""
        if self._version is None:
            with self._errors():
                response = self._http.get("/ping", timeout=3)
                if response.status_code == httpx.codes.UNAUTHORIZED and self._password:
                    token = {b"Authorization": f"Bearer {self._password}".encode()}
                    response = self._http.get("/ping", headers=token, auth=None, timeout=3)
            if response.is_server_error:  # This answer comes from a proxy, while the store is down.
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
        # httpx leaves each request in a reference cycle, where bytes would stay until the next
        # collection, which is minutes away. An iterator lets go of them once they are sent.
        body = b"\n".join(lines)
        with self._errors():
            return self._http.post(
                "/write",
                params={"precision": "ms"},
                content=iter([body]),
                headers={"Content-Length": str(len(body))},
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
