"""Takes a site's state over from the worker that had it before `--sites` changed."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from firedamp.state.database import Database
from firedamp.state.journal import IN_FORCE
from firedamp.state.outbox import Outbox

_BY_SITE = ("record", "unlearned", "incident", "failing_channel")
_TABLES = ("snapshot", "progress", "journal", "notification", *_BY_SITE)
_SITE_OF_NOTIFICATION = """CASE WHEN json_valid(record)
    THEN coalesce(json_extract(record, '$.site'), json_extract(record, '$.event.site')) END"""
_SAVED = {
    "snapshot": f"SELECT site, max(saved) FROM snapshot WHERE {IN_FORCE} GROUP BY site",
    "record": "SELECT site, max(saved) FROM record GROUP BY site",
}


def take_over(database: Database, other_file: Path, sites: Sequence[str]) -> dict[str, bool]:
    """Copy those of our sites for which another worker saved later state.

    Return for each whether its snapshot is whole, which it is not if that worker was killed.
    """
    database.require(*_TABLES)
    ours = _last_saved(database)
    with (
        closing(Database(other_file)) as other,
        TemporaryDirectory(dir=database.path.parent) as tmp,
    ):
        moved = [
            site
            for site, saved in _last_saved(other).items()
            if (site in sites or not sites) and saved > ours.get(site, 0)
        ]
        if not moved:
            return {}
        # Only a copy is migrated, since an earlier release may still be running on that file.
        other.query("VACUUM INTO ?", str(path := Path(tmp) / other_file.name))
        with closing(Database(path)) as copy, database.transaction() as connection:
            copy.require(*_TABLES)
            for site in moved:
                _copy_site(copy, connection, site)
                _copy_notices(copy, connection, site)
            waiting = Outbox(copy).waiting_points()
            Outbox(database).add_points([one for one in waiting if one.tags.get("site") in moved])
            unsaved = "SELECT * FROM journal WHERE number > (SELECT covered FROM progress) LIMIT 1"
            return dict.fromkeys(moved, not copy.query(unsaved))


def _last_saved(database: Database) -> dict[str, int]:
    latest: dict[str, int] = {}
    for table, statement in _SAVED.items():
        if database.query(f"PRAGMA table_info({table})"):
            for site, saved in database.query(statement):
                latest[site] = max(saved, latest.get(site, 0))
    return {site: saved for site, saved in latest.items() if not site.startswith("_")}


def _copy_site(other: Database, connection: sqlite3.Connection, site: str) -> None:
    for table in ("snapshot", *_BY_SITE):
        connection.execute(f"DELETE FROM {table} WHERE site = ?", (site,))
    parts = f"SELECT key, site, saved, record FROM snapshot WHERE {IN_FORCE} AND site = ?"
    connection.executemany(
        "INSERT INTO snapshot SELECT generation, ?, ?, ?, ? FROM progress",
        other.query(f"{parts} ORDER BY rowid", site),
    )
    for table in _BY_SITE:
        for row in other.query(f"SELECT * FROM {table} WHERE site = ? ORDER BY rowid", site):
            connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def _copy_notices(other: Database, connection: sqlite3.Connection, site: str) -> None:
    """Copy the waiting notices and what people have been told, so that none is dropped or repeated.

    The first release's notices name no site. They are copied too, since a repeat does less harm
    than a loss.
    """
    connection.execute(f"DELETE FROM notification WHERE {_SITE_OF_NOTIFICATION} = ?", (site,))
    ours = f"SELECT * FROM notification WHERE coalesce({_SITE_OF_NOTIFICATION}, ?1) = ?1"
    connection.executemany(
        "REPLACE INTO notification VALUES (?, ?, ?)", other.query(f"{ours} ORDER BY rowid", site)
    )
