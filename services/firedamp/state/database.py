"""A SQLite file whose commits survive a power cut, and whose tables survive an upgrade."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from firedamp.domain.errors import UNREADABLE, FiredampError, first_problem
from firedamp.domain.time import now_ms
from firedamp.state.tables import FILE_FORMAT, TABLES, VERSIONS

log = logging.getLogger(__name__)

_PAGES_PER_TRIM = 1_000
_ROOM_TO_GROW = 3
"""Free pages kept for each one in use, since every snapshot and its journal need them again."""

Parsed = TypeVar("Parsed")


class DiskError(FiredampError):
    """A local file cannot be read or written, most often because the disk is full."""


class DamagedFileError(DiskError):
    """The file is not a sound database."""


class Database:
    """One connection, which threads share by taking turns."""

    def __init__(
        self, path: Path, *, verify: bool = False, report: Callable[[str], None] = log.warning
    ) -> None:
        """`verify` reads the whole file, to find damage now rather than in the middle of work.

        `report` is told whenever something that cannot be read is set aside.
        """
        self.path = path
        self._report = report
        self._lock = threading.RLock()
        with self._errors():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                path, timeout=30, isolation_level=None, check_same_thread=False
            )
            (version,) = self._connection.execute("PRAGMA user_version").fetchone()
            if version > FILE_FORMAT:
                raise FiredampError(f"{path} has format {version}, which needs a newer Firedamp")
            self._connection.executescript(
                """
                PRAGMA auto_vacuum = INCREMENTAL;
                PRAGMA journal_mode = WAL;
                PRAGMA journal_size_limit = 33554432;
                PRAGMA synchronous = FULL;
                PRAGMA secure_delete = OFF;  -- Debian's default writes each queue's bytes twice.
                """
            )
            if verify and self.query("PRAGMA quick_check(1)") != [("ok",)]:
                self.close()
                raise DamagedFileError(f"{path} is damaged")

    def require(self, *tables: str) -> None:
        """Create or migrate these tables. A crash leaves all of them as they were."""
        if all(self.version_of(table) == len(TABLES[table]) for table in tables):
            return
        with self.transaction() as connection:
            connection.execute(VERSIONS)
            connection.execute(f"PRAGMA user_version = {FILE_FORMAT}")
            for table in tables:
                steps, version = TABLES[table], self.version_of(table)
                if version > len(steps):
                    raise FiredampError(
                        f"{self.path} has version {version} of {table}, "
                        "which needs a newer Firedamp"
                    )
                for step in steps[version:]:
                    if isinstance(step, str):
                        connection.execute(step)
                    else:
                        step(self)
                connection.execute("REPLACE INTO version VALUES (?, ?)", (table, len(steps)))

    def version_of(self, table: str) -> int:
        if not self.query("PRAGMA table_info(version)"):
            return 0
        return int(self.query("SELECT total(version) FROM version WHERE name = ?", table)[0][0])

    def read(
        self,
        table: str,
        key: str,
        column: str,
        parse: Callable[[Any], Parsed],
        where: str = "TRUE",
        *parameters: Any,
    ) -> dict[Any, Parsed]:
        """Parse one column of the rows, by key and oldest first. Any that fails is set aside."""
        statement = f"SELECT rowid, {key}, {column} FROM {table} WHERE {where} ORDER BY rowid"
        parsed = {}
        for rowid, name, data in self.query(statement, *parameters):
            try:
                parsed[name] = parse(data)
            except UNREADABLE as error:
                self.set_aside(table, key, column, error, "rowid = ?", rowid)
        return parsed

    def set_aside(
        self, table: str, key: str, column: str, error: Exception, where: str, *parameters: Any
    ) -> None:
        """Move rows that cannot be read to the table `set_aside`, where nothing overwrites them."""
        reason = first_problem(error) if isinstance(error, ValidationError) else str(error)
        with self.transaction() as connection:
            self.require("set_aside")
            connection.execute(
                f"INSERT INTO set_aside SELECT ?, ?, {key}, {column}, ? FROM {table} WHERE {where}",
                (now_ms(), table, reason, *parameters),
            )
            connection.execute(f"DELETE FROM {table} WHERE {where}", parameters)
        self._report(
            f"a row of {table} in {self.path} cannot be read ({reason}); "
            "it is kept in the table set_aside"
        )

    @contextmanager
    def transaction(self, *, flush: bool = True) -> Iterator[sqlite3.Connection]:
        """Commit all of the block or none of it. A nested block joins the outer one.

        Without `flush` it survives a crash, but a power cut only once a later commit has flushed.
        """
        with self._lock, self._errors():
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._connection

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        with self._lock, self._errors():
            return self._connection.execute(sql, parameters).fetchall()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keep other threads out between several transactions."""
        with self._lock:
            yield

    def release_space(self) -> None:
        """Give all free pages back to the file system. Other threads may wait many seconds."""
        self._vacuum(self._pages("freelist_count"))

    def trim(self, *, disk_is_full: bool) -> None:
        """Give a few pages back if the file is mostly empty. Other threads hardly wait."""
        free = self._pages("freelist_count")
        spare = free - _ROOM_TO_GROW * (self._pages("page_count") - free)
        if disk_is_full or spare >= _PAGES_PER_TRIM:
            self._vacuum(_PAGES_PER_TRIM)

    def _pages(self, counter: str) -> int:
        return int(self.query(f"PRAGMA {counter}")[0][0])

    def _vacuum(self, pages: int) -> None:
        with self._lock, self._errors():
            script = f"PRAGMA incremental_vacuum({pages}); PRAGMA wal_checkpoint"
            self._connection.executescript(script)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise DiskError(f"cannot use {self.path}: {error}") from error
        except sqlite3.DatabaseError as error:
            # Only the base class means damage. Its subclasses mean a mistake in our SQL.
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise DamagedFileError(f"{self.path} is damaged: {error}") from error
