"""The alarm panel's state on disk: a snapshot, and the numbered inputs that came after it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from firedamp.domain.errors import FiredampError
from firedamp.domain.time import now_ms
from firedamp.state.database import Database

_ENTRIES_PER_READ = 200
_RECORDS_PER_STEP = 40
_ROWS_DELETED_PER_STEP = 200
IN_FORCE = "generation = (SELECT generation FROM progress)"

Entry = TypeVar("Entry")


class Journal:
    """Only the snapshot that `progress` names is in force. Any other is unfinished or outdated."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.sites_cut_short: set[str] = set()
        """Those taken over from a worker that was killed. Their last inputs are in its journal."""
        database.require("snapshot", "journal", "progress")

    def judged(self) -> int:
        """The number of the last input whose events have been saved."""
        return int(self.database.query("SELECT judged FROM progress")[0][0])

    def covered(self) -> int:
        """The number of the last input that the snapshot holds."""
        return int(self.database.query("SELECT covered FROM progress")[0][0])

    def last(self) -> int:
        """The number of the last input, judged or not."""
        return max(self.judged(), self.database.query("SELECT max(number) FROM journal")[0][0] or 0)

    def entries(
        self, decode: Callable[[bytes], Entry], after: int, through: int
    ) -> Iterator[tuple[int, Entry]]:
        """The inputs by number. One that cannot be read is set aside."""
        for start in range(after, through, _ENTRIES_PER_READ):
            numbers = "number > ? AND number <= ?", start, min(start + _ENTRIES_PER_READ, through)
            yield from self.database.read("journal", "number", "input", decode, *numbers).items()

    def size_bytes(self) -> int:
        return int(self.database.query("SELECT total(length(input)) FROM journal")[0][0])

    def restore(self, load: Callable[[str, bytes], None]) -> tuple[list[str], list[str]]:
        """Load each part of the snapshot. Return the keys that were, and those set aside."""
        loaded, lost = [], []
        statement = f"SELECT rowid, key, record FROM snapshot WHERE {IN_FORCE} ORDER BY rowid"
        for rowid, key, record in self.database.query(statement):
            try:
                load(key, record)
            except FiredampError as error:
                self.database.set_aside("snapshot", "key", "record", error, "rowid = ?", rowid)
                lost.append(key)
            else:
                loaded.append(key)
        return loaded, lost

    def append(self, entries: Sequence[tuple[int, bytes]], judged: int) -> None:
        with self.database.transaction() as connection:
            connection.executemany("INSERT INTO journal VALUES (?, ?)", entries)
            connection.execute("UPDATE progress SET judged = ?", (judged,))

    def replace(self, records: Iterator[tuple[str, bytes]], covered: int) -> Iterator[int]:
        """Put a snapshot in place of what came before, and yield the rows done in each short step.

        A crash after any step leaves the old snapshot or the new one whole.
        """
        saved = now_ms()
        yield from self._sweep()
        while piece := list(islice(records, _RECORDS_PER_STEP)):
            with self.database.transaction() as connection:
                connection.executemany(
                    "INSERT INTO snapshot SELECT generation + 1, ?, ?, ?, ? FROM progress",
                    [(key, key.partition("/")[0], saved, record) for key, record in piece],
                )
            yield len(piece)
        with self.database.transaction() as connection:
            statement = "UPDATE progress SET generation = generation + 1, covered = ?"
            connection.execute(statement, (covered,))
        yield from self._sweep()

    def _sweep(self) -> Iterator[int]:
        for table, outdated in (
            ("snapshot", f"NOT {IN_FORCE}"),
            ("journal", "number <= (SELECT covered FROM progress)"),
        ):
            while deleted := self._delete_some(table, outdated):
                yield deleted

    def _delete_some(self, table: str, condition: str) -> int:
        some = f"SELECT rowid FROM {table} WHERE {condition} LIMIT {_ROWS_DELETED_PER_STEP}"
        with self.database.transaction() as connection:
            return connection.execute(f"DELETE FROM {table} WHERE rowid IN ({some})").rowcount
