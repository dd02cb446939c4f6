"""Tables are brought up to date step by step, and nothing unreadable is lost."""

import json
import signal
import subprocess
import sys

import pytest

from firedamp.domain.errors import FiredampError
from firedamp.domain.points import Point
from firedamp.state.database import Database
from firedamp.state.outbox import Outbox
from firedamp.state.surroundings import Surroundings, load_surroundings, save_surroundings
from firedamp.state.tables import TABLES

CREATE = "CREATE TABLE pump (flow)"
STEPS = [CREATE, "UPDATE pump SET flow = 10 * flow", "ALTER TABLE pump ADD note DEFAULT 'none'"]


@pytest.fixture
def reports():
    return []


@pytest.fixture
def database(tmp_path, monkeypatch, reports):
    monkeypatch.setitem(TABLES, "pump", [CREATE])
    database = Database(tmp_path / "service.db", report=reports.append)
    database.require("pump")
    database.query("INSERT INTO pump VALUES (1), (2)")
    return database


def test_each_step_runs_once_and_in_order(database):
    for known in (2, 3, 3):
        TABLES["pump"] = STEPS[:known]
        database.require("pump")
    assert database.query("SELECT * FROM pump") == [(10, "none"), (20, "none")]


def test_a_migration_that_was_killed_halfway_runs_again(database):
    script = f"""
import os, pathlib
from firedamp.state.database import TABLES, Database
TABLES["pump"] = [*{STEPS}, lambda _: os.kill(os.getpid(), {signal.SIGKILL})]
Database(pathlib.Path({str(database.path)!r})).require("pump")
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGKILL
    assert database.query("SELECT * FROM pump") == [(1,), (2,)]
    TABLES["pump"] = STEPS
    database.require("pump")
    assert database.query("SELECT * FROM pump") == [(10, "none"), (20, "none")]


def test_a_table_from_a_later_release_is_left_alone(database):
    TABLES["pump"] = STEPS
    database.require("pump")
    TABLES["pump"] = [CREATE]
    with pytest.raises(FiredampError, match="version 3 of pump, which needs a newer Firedamp"):
        database.require("pump")
    assert database.version_of("pump") == 3


def test_a_row_that_cannot_be_read_is_kept_and_reported_once(database, reports):
    database.query("UPDATE pump SET flow = iif(flow = 1, '{broken', '[2]')")
    for _ in range(2):
        assert database.read("pump", "rowid", "flow", json.loads) == {2: [2]}
    assert database.query("SELECT origin, key, data FROM set_aside") == [("pump", 1, "{broken")]
    assert len(reports) == 1


@pytest.mark.parametrize("kind", ["readings", "points"])
@pytest.mark.parametrize("junk", [b"", b"\xff", b"[1]", b'[9,[["a","b"]],["c"]]\nshort'])
def test_a_bad_entry_does_not_block_the_outbox(database, reports, kind, junk):
    outbox, point = Outbox(database), Point("m", {}, 7, {"n": 1.5})
    database.query("INSERT INTO outbox VALUES (1, ?, ?)", kind, junk)
    outbox.add_points([point])
    assert outbox.oldest().points == [point]
    assert database.query("SELECT data FROM set_aside") == [(junk,)]
    assert reports


def test_surroundings_that_cannot_be_read_are_begun_afresh(database):
    load_surroundings(database)
    database.query("UPDATE notes SET body = 'junk'")
    assert load_surroundings(database) == Surroundings()
    save_surroundings(database, Surroundings(broker_drops=3))
    assert load_surroundings(database).broker_drops == 3
