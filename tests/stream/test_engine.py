"""Crashes at any point, against an unbroken run."""

import random
from contextlib import suppress

import pytest

from firedamp.alarms.panel import AlarmPanel
from firedamp.detection.config import DetectionConfig
from firedamp.runtime.health import Monitor
from firedamp.runtime.judging.engine import Engine
from firedamp.simulator.events import HOUR, Leak
from firedamp.simulator.site import Site
from firedamp.state.database import Database, DiskError
from firedamp.state.journal import Journal

SITE = Site(3, 3, [Leak("yard-1", 4 * HOUR, HOUR, ppm=400, every_s=4 * HOUR)])
BATCHES = list(SITE.readings(SITE.start_ms, SITE.at(24 * HOUR)).chunks(60))


def new_detector():
    return AlarmPanel(DetectionConfig(), SITE.inventory)


def start(path, recover=True):
    engine = Engine(new_detector(), Journal(Database(path)), Monitor("stream"))
    if recover:
        engine.recover()
    return engine


def judge_all(engine):
    events = []
    while engine.ready and engine.backlog:
        events += engine.judge().events
    return events


def states(engine):
    return [engine.panel.state(key) for key in sorted(engine.panel.devices)]


@pytest.fixture(scope="module")
def unbroken():
    panel = new_detector()
    events = [event for batch in BATCHES for event in panel.observe(batch)]
    assert len(events) > 5
    return events


@pytest.fixture(params=["rare snapshots", "constant snapshots"])
def snapshots(request, monkeypatch):
    """Constant ones, a row at a time, let crashes and failures fall on each of their steps."""
    if request.param == "constant snapshots":
        monkeypatch.setattr("firedamp.runtime.judging.engine.SNAPSHOT_S", -1)
        monkeypatch.setattr("firedamp.state.journal._RECORDS_PER_STEP", 1)
        monkeypatch.setattr("firedamp.state.journal._ROWS_DELETED_PER_STEP", 3)


@pytest.mark.usefixtures("snapshots")
@pytest.mark.parametrize("seed", range(4))
def test_crashes_neither_lose_nor_repeat_an_event(tmp_path, unbroken, seed):
    chance = random.Random(seed).random
    engine, saved = start(path := tmp_path / "stream.db"), []
    for batch in BATCHES:
        if chance() < 0.15:  # It dies before the commit, so the broker delivers the batch again.
            engine.submit([batch])
            judge_all(engine)
            engine = start(path, recover=chance() < 0.5)
        if not engine.ready and chance() < 0.3:
            engine.recover()
        engine.submit([batch])
        events = judge_all(engine)
        with engine.transaction(snapshot=chance() < 0.1):
            engine.snapshot_step()
            saved += events
    assert saved + judge_all(start(path)) == unbroken


@pytest.mark.parametrize("steps", range(1, 14))
def test_a_snapshot_cut_short_at_any_step_restores_the_same_state(tmp_path, monkeypatch, steps):
    monkeypatch.setattr("firedamp.state.journal._RECORDS_PER_STEP", 1)
    monkeypatch.setattr("firedamp.state.journal._ROWS_DELETED_PER_STEP", 1)
    engine = start(path := tmp_path / "stream.db")
    for number, batch in enumerate(BATCHES[: 3 + steps]):
        monkeypatch.setattr(
            "firedamp.runtime.judging.engine.SNAPSHOT_S", -1 if number == 3 else 600
        )
        engine.submit([batch])
        judge_all(engine)
        with engine.transaction(snapshot=number == 0):
            engine.snapshot_step()
    assert engine.snapshot_is_due == (steps <= 11)  # Four records in and out, and three inputs out.
    restored = start(path)
    assert states(restored) == states(engine)
    with restored.transaction(snapshot=True):
        pass
    counts = "SELECT (SELECT count(*) FROM snapshot), (SELECT count(*) FROM journal)"
    assert restored.database.query(counts) == [(len(list(restored.panel.snapshot())), 0)]


@pytest.mark.usefixtures("snapshots")
def test_a_failed_commit_is_made_good_by_the_next(tmp_path, unbroken):
    engine, events = start(path := tmp_path / "stream.db"), []
    for number, batch in enumerate(BATCHES):
        if number == 40:
            engine = start(path)
        engine.submit([batch])
        events += judge_all(engine)
        with suppress(DiskError), engine.transaction():
            engine.snapshot_step()
            if 10 <= number < 30:
                raise DiskError("full")
    assert events == unbroken


def test_a_snapshot_holds_the_state_of_its_moment_however_late_it_is_read():
    panel = new_detector()
    panel.observe(BATCHES[0])
    at_once, later = list(panel.snapshot()), panel.snapshot()
    for batch in BATCHES[1 : len(BATCHES) // 4]:
        panel.observe(batch)
    newer = list(panel.snapshot())
    assert list(later) == at_once != newer
    assert list(panel.snapshot()) == newer  # It is made in the memory that held the older one.


def test_memory_for_a_snapshot_is_prepared_in_steps_and_only_once(monkeypatch):
    monkeypatch.setattr("firedamp.detection.tables._PREPARED_BYTES", 5_000)
    panel = new_detector()
    panel.observe(BATCHES[0])
    unprepared = new_detector()
    unprepared.observe(BATCHES[0])
    assert 1 < len(list(iter(panel.prepare_snapshot, True))) < 100
    assert list(panel.snapshot()) == list(unprepared.snapshot())
    assert panel.prepare_snapshot()
