"""Every table of every SQLite file, and the steps that lead to its present form.

A table's version is the number of its steps that have run, and covers what its rows hold too.
To change a table, add a step at the end of its list. Never edit a step that has been released.
A new field with a default needs no step.

The first release kept no versions, so the first step of its tables must do nothing where they
exist.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from firedamp.state.database import Database

Step = str | Callable[["Database"], None]
"""One SQL statement, or a function. All steps that are due run in one transaction."""

FILE_FORMAT = 2
"""Stamped on a file when it is first migrated, so that the first release leaves it alone."""

VERSIONS = "CREATE TABLE IF NOT EXISTS version (name TEXT PRIMARY KEY, version INTEGER NOT NULL)"

TABLES: dict[str, list[Step]] = {
    # Any file
    "set_aside": [
        """CREATE TABLE set_aside (
            time INTEGER NOT NULL, origin TEXT NOT NULL, key, data, reason TEXT NOT NULL
        )"""
    ],
    # The store
    "device": [
        """CREATE TABLE IF NOT EXISTS device (
            id INTEGER PRIMARY KEY, site TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (site, name)
        )"""
    ],
    "reading": [
        """CREATE TABLE IF NOT EXISTS reading (
            device INTEGER, time INTEGER, fields TEXT NOT NULL, PRIMARY KEY (device, time)
        ) WITHOUT ROWID"""
    ],
    "series": [
        """CREATE TABLE IF NOT EXISTS series (
            id INTEGER PRIMARY KEY, measurement TEXT NOT NULL, tags TEXT NOT NULL,
            UNIQUE (measurement, tags)
        )"""
    ],
    "point": [
        """CREATE TABLE IF NOT EXISTS point (
            series INTEGER, time INTEGER, fields TEXT NOT NULL, PRIMARY KEY (series, time)
        ) WITHOUT ROWID"""
    ],
    # ingest and stream
    "outbox": [
        """CREATE TABLE IF NOT EXISTS outbox (
            total INTEGER PRIMARY KEY, kind TEXT NOT NULL, data BLOB NOT NULL
        )"""
    ],
    "reject": [
        """CREATE TABLE IF NOT EXISTS reject (
            total INTEGER PRIMARY KEY, topic TEXT NOT NULL, payload BLOB NOT NULL,
            arrival INTEGER NOT NULL, retained INTEGER NOT NULL, reason TEXT NOT NULL
        )"""
    ],
    "substituted_time": [
        """CREATE TABLE IF NOT EXISTS substituted_time (
            site TEXT, device TEXT, id TEXT, time INTEGER NOT NULL, UNIQUE (site, device, id)
        )"""
    ],
    "pace": [
        """CREATE TABLE pace (
            topic TEXT PRIMARY KEY, last INTEGER NOT NULL, interval INTEGER NOT NULL
        ) WITHOUT ROWID"""
    ],
    "failing_channel": [
        """CREATE TABLE failing_channel (
            site TEXT, device TEXT, channel TEXT, PRIMARY KEY (site, device, channel)
        )"""
    ],
    "sparkplug_birth": [
        """CREATE TABLE sparkplug_birth (
            group_id TEXT, node TEXT, device TEXT, payload BLOB NOT NULL,
            PRIMARY KEY (group_id, node, device)
        )"""
    ],
    "sparkplug_waiting": [
        """CREATE TABLE sparkplug_waiting (
            topic TEXT NOT NULL, payload BLOB NOT NULL, arrival INTEGER NOT NULL,
            waiting_since INTEGER NOT NULL
        )"""
    ],
    # stream
    "snapshot": [
        """CREATE TABLE IF NOT EXISTS snapshot (
            generation INTEGER, key TEXT, site TEXT NOT NULL, saved INTEGER NOT NULL,
            record BLOB NOT NULL, PRIMARY KEY (generation, key)
        )"""
    ],
    "journal": [
        "CREATE TABLE IF NOT EXISTS journal (number INTEGER PRIMARY KEY, input BLOB NOT NULL)"
    ],
    "progress": [
        "CREATE TABLE IF NOT EXISTS progress AS SELECT 0 AS judged, 0 AS generation, 0 AS covered",
        "ALTER TABLE progress ADD has_records INTEGER NOT NULL DEFAULT FALSE",
    ],
    "record": [
        """CREATE TABLE record (
            site TEXT NOT NULL, device TEXT NOT NULL, field TEXT NOT NULL, item,
            body TEXT NOT NULL, version INTEGER NOT NULL, saved INTEGER NOT NULL
        )""",
        "CREATE INDEX record_by_device ON record (site, device)",
    ],
    "unlearned": ["CREATE TABLE unlearned (site TEXT, device TEXT, PRIMARY KEY (site, device))"],
    "listed": ["CREATE TABLE listed (site TEXT, device TEXT, PRIMARY KEY (site, device))"],
    "seed": [
        """CREATE TABLE seed (
            number INTEGER PRIMARY KEY AUTOINCREMENT, site TEXT NOT NULL, device TEXT NOT NULL,
            record BLOB NOT NULL
        )"""
    ],
    "renaming": [
        """CREATE TABLE renaming (
            number INTEGER PRIMARY KEY, site TEXT NOT NULL, former TEXT NOT NULL,
            present TEXT NOT NULL, time INTEGER NOT NULL
        )"""
    ],
    "incident": [
        """CREATE TABLE incident (
            id TEXT PRIMARY KEY, site TEXT NOT NULL, retained INTEGER NOT NULL, record TEXT NOT NULL
        )"""
    ],
    "unsent": [
        "CREATE TABLE IF NOT EXISTS unsent (number INTEGER PRIMARY KEY, event TEXT NOT NULL)"
    ],
    "notes": ["CREATE TABLE IF NOT EXISTS notes AS SELECT '{}' AS body"],
    "notification": [
        """CREATE TABLE IF NOT EXISTS notification (
            type TEXT, key TEXT, record TEXT NOT NULL, PRIMARY KEY (type, key)
        )"""
    ],
    # console
    "account": [
        """CREATE TABLE account (
            key TEXT PRIMARY KEY, name TEXT NOT NULL, role TEXT NOT NULL, hash TEXT
        )"""
    ],
    "token": [
        """CREATE TABLE token (
            id TEXT PRIMARY KEY, account TEXT NOT NULL, label TEXT NOT NULL,
            created INTEGER NOT NULL, digest BLOB NOT NULL UNIQUE
        )"""
    ],
    "session": [
        """CREATE TABLE session (
            digest BLOB PRIMARY KEY, key TEXT NOT NULL, name TEXT NOT NULL, began INTEGER NOT NULL
        )"""
    ],
}
