"""The detector's state on disk: a snapshot, and the numbered inputs that came after it."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from firedamp.database import Database, DiskError
from firedamp.runtime.health import now_ms
from firedamp.runtime.service import ServiceContext

log = logging.getLogger(__name__)

DATABASE_FILE = "stream.db"
_ENTRIES_PER_READ = 200


class Journal:
    def __init__(self, database: Database) -> None:
        self.database = database
        database.define(
            """CREATE TABLE IF NOT EXISTS snapshot (
                key TEXT PRIMARY KEY, site TEXT NOT NULL, saved INTEGER NOT NULL,
                record BLOB NOT NULL
            )""",
            "CREATE TABLE IF NOT EXISTS journal (number INTEGER PRIMARY KEY, input BLOB NOT NULL)",
            "CREATE TABLE IF NOT EXISTS progress AS SELECT 0 AS judged",
        )

    def judged(self) -> int:
        """The number of the last input whose events have been saved."""
        return int(self.database.query("SELECT judged FROM progress")[0][0])

    def entries(self, after: int = 0, through: int = 2**62) -> Iterator[bytes]:
        statement = "SELECT * FROM journal WHERE number > ? AND number <= ? LIMIT ?"
        while rows := self.database.query(statement, after, through, _ENTRIES_PER_READ):
            after = rows[-1][0]
            yield from (data for _, data in rows)

    def records(self) -> list[tuple[str, bytes]]:
        return self.database.query("SELECT key, record FROM snapshot ORDER BY rowid")

    def append(self, entries: Sequence[tuple[int, bytes]], judged: int) -> None:
        with self.database.transaction() as connection:
            connection.executemany("INSERT INTO journal VALUES (?, ?)", entries)
            connection.execute("UPDATE progress SET judged = ?", (judged,))

    def replace(self, records: Iterable[tuple[str, bytes]], judged: int) -> int:
        """Save a snapshot in place of everything else, and return its size."""
        saved = now_ms()
        with self.database.transaction() as connection:
            connection.execute("DELETE FROM journal")
            connection.execute("DELETE FROM snapshot")
            connection.executemany(
                "INSERT INTO snapshot VALUES (?, ?, ?, ?)",
                ((key, key.partition("/")[0], saved, record) for key, record in records),
            )
            self.append([], judged)
            return int(
                connection.execute("SELECT total(length(record)) FROM snapshot").fetchone()[0]
            )

    def adopt(self, other_file: Path, sites: Sequence[str]) -> list[str]:
        """Copy those of our sites for which another worker saved later state, and name them."""
        latest = "SELECT site, max(saved) FROM snapshot WHERE site NOT GLOB '_*' GROUP BY site"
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
                    "INSERT INTO snapshot VALUES (?, ?, ?, ?)",
                    other.query("SELECT * FROM snapshot WHERE site = ? ORDER BY rowid", site),
                )
        return moved


def open_journal(context: ServiceContext, database: Database) -> Journal:
    """A worker's folder is named after its sites, so a site that has moved is in another one."""
    journal = Journal(database)
    for other_file in context.siblings(DATABASE_FILE):
        try:
            for site in journal.adopt(other_file, context.monitor.sites):
                log.info("took over the state of %s from %s", site, other_file.parent)
        except DiskError as error:
            log.warning("took no state over: %s", error)
    return journal
