"""The detector's state on disk: a snapshot, and the numbered inputs that came after it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from firedamp.domain.time import now_ms
from firedamp.state.database import Database

_ENTRIES_PER_READ = 200
_RECORDS_PER_STEP = 40
_ROWS_DELETED_PER_STEP = 200
_IN_FORCE = "generation = (SELECT generation FROM progress)"


class Journal:
    """Only the snapshot that `progress` names is in force. Any other is unfinished or outdated."""

    def __init__(self, database: Database) -> None:
        self.database = database
        database.require("snapshot", "journal", "progress")

    def judged(self) -> int:
        """The number of the last input whose events have been saved."""
        return int(self.database.query("SELECT judged FROM progress")[0][0])

    def covered(self) -> int:
        """The number of the last input that the snapshot holds."""
        return int(self.database.query("SELECT covered FROM progress")[0][0])

    def entries(self, after: int, through: int = 2**62) -> Iterator[bytes]:
        statement = "SELECT * FROM journal WHERE number > ? AND number <= ? LIMIT ?"
        while rows := self.database.query(statement, after, through, _ENTRIES_PER_READ):
            after = rows[-1][0]
            yield from (data for _, data in rows)

    def records(self) -> list[tuple[str, bytes]]:
        statement = f"SELECT key, record FROM snapshot WHERE {_IN_FORCE} ORDER BY rowid"
        return self.database.query(statement)

    def append(self, entries: Sequence[tuple[int, bytes]], judged: int) -> None:
        with self.database.transaction() as connection:
            connection.executemany("INSERT INTO journal VALUES (?, ?)", entries)
            connection.execute("UPDATE progress SET judged = ?", (judged,))

    def replace(self, records: list[tuple[str, bytes]], covered: int) -> Iterator[int]:
        """Put a snapshot in place of what came before, and yield the rows done in each short step.

        A crash after any step leaves the old snapshot or the new one whole. `records` is used up.
        """
        saved = now_ms()
        yield from self._sweep()
        while piece := records[:_RECORDS_PER_STEP]:
            del records[:_RECORDS_PER_STEP]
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
            ("snapshot", f"NOT {_IN_FORCE}"),
            ("journal", "number <= (SELECT covered FROM progress)"),
        ):
            while deleted := self._delete_some(table, outdated):
                yield deleted

    def _delete_some(self, table: str, condition: str) -> int:
        some = f"SELECT rowid FROM {table} WHERE {condition} LIMIT {_ROWS_DELETED_PER_STEP}"
        with self.database.transaction() as connection:
            return connection.execute(f"DELETE FROM {table} WHERE rowid IN ({some})").rowcount

    def adopt(self, other_file: Path, sites: Sequence[str]) -> list[str]:
        """Copy those of our sites for which another worker saved later state, and name them."""
        rows = f"FROM snapshot WHERE {_IN_FORCE}"
        latest = f"SELECT site, max(saved) {rows} AND site NOT GLOB '_*' GROUP BY site"
        of_site = f"SELECT key, site, saved, record {rows} AND site = ? ORDER BY rowid"
        ours = dict(self.database.query(latest))
        with closing(Database(other_file)) as other, self.database.transaction() as connection:
            if not other.query("PRAGMA table_info(snapshot)"):  # That worker is only just starting.
                return []
            moved = [
                site
                for site, saved in other.query(latest)
                if (site in sites or not sites) and saved > ours.get(site, 0)
            ]
            for site in moved:
                connection.execute("DELETE FROM snapshot WHERE site = ?", (site,))
                connection.executemany(
                    "INSERT INTO snapshot SELECT generation, ?, ?, ?, ? FROM progress",
                    other.query(of_site, site),
                )
        return moved
