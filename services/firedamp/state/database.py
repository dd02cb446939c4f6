"""A versioned SQLite file whose commits survive a power cut."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from firedamp.domain.errors import FiredampError

FORMAT_VERSION = 1


class DiskError(FiredampError):
    """A local file cannot be read or written, most often because the disk is full."""


class DamagedFileError(DiskError):
    """The file is not a sound database."""


class Database:
    """One connection, which threads share by taking turns."""

    def __init__(self, path: Path, *, verify: bool = False) -> None:
        """`verify` reads the whole file, to find damage now rather than in the middle of work."""
        self.path = path
        self._lock = threading.RLock()
        with self._errors():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                path, timeout=30, isolation_level=None, check_same_thread=False
            )
            (version,) = self._connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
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
            if not version:
                self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            if verify and self.query("PRAGMA quick_check(1)") != [("ok",)]:
                self.close()
                raise DamagedFileError(f"{path} is damaged")

    def define(self, *statements: str) -> None:
        """Run `CREATE ... IF NOT EXISTS` statements."""
        with self.transaction() as connection:
            for statement in statements:
                connection.execute(statement)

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

    def release_space(self) -> None:
        """Give the pages of deleted rows back to the file system."""
        with self._lock, self._errors():
            self._connection.executescript("PRAGMA incremental_vacuum")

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
            if type(error) is not sqlite3.DatabaseError:  # Its subclasses are our own mistakes.
                raise
            raise DamagedFileError(f"{self.path} is damaged: {error}") from error
