"""A long chart comes from stored hours, and must show what the readings themselves would."""

from contextlib import closing

import numpy as np
import pytest

from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.time import Span
from firedamp.runtime.drain import Drain
from firedamp.runtime.health import Monitor
from firedamp.state.database import Database
from firedamp.store.influx import InfluxStore
from firedamp.store.outline import read_outline
from firedamp.store.renaming import move_history
from firedamp.store.sqlite import SqliteStore
from firedamp_schemas.times import DAY_MS, HOUR_MS, MINUTE_MS
from support.plant import BOILER

MONTH = Span(20_000 * DAY_MS, 20_030 * DAY_MS)


@pytest.fixture(params=["sqlite", "influxdb"])
def store(request, tmp_path):
    is_embedded = request.param == "sqlite"
    url = None if is_embedded else request.getfixturevalue("influxdb").url
    with closing(SqliteStore(tmp_path / "store.db") if is_embedded else InfluxStore(url)) as opened:
        yield opened


@pytest.fixture
def ingest(store, tmp_path):
    drain = Drain(Database(tmp_path / "ingest.db"), store, Monitor("ingest"))

    def write(readings):
        drain.outbox.add_readings(readings)
        assert drain.step()

    return write


def highest(store):
    return read_outline(store, BOILER, MONTH, 720).series("high", "co")[1].tolist()


def test_a_late_spike_shows_in_an_hour_that_was_summarised_and_is_read_once(
    store, ingest, monkeypatch
):
    ingest(Readings.of_device(BOILER, ["co"], np.arange(*MONTH, HOUR_MS), np.ones(720)))
    assert max(highest(store)) == 1
    ingest(Readings.of_device(BOILER, ["co"], [MONTH.start_ms + DAY_MS + MINUTE_MS], [900.0]))
    assert max(highest(store)) == 900
    monkeypatch.delattr(type(store), "extremes")
    assert max(highest(store)) == 900


def test_the_hour_of_a_rename_shows_both_names(store):
    former = BOILER._replace(device="former")
    for key, minute, value in ((former, 1, 1.0), (BOILER, 2, 900.0)):
        times = [MONTH.start_ms + minute * MINUTE_MS]
        store.write_readings(Readings.of_device(key, ["co"], times, [value]))
        read_outline(store, key, MONTH, 720)
    list(move_history(store, former, BOILER, MONTH))
    assert highest(store) == [900]


def test_backlogs_that_arrive_in_any_order_are_all_drawn(store, ingest):
    random = np.random.default_rng(1)
    times = np.arange(*MONTH, 20 * MINUTE_MS)
    readings = Readings.of_device(BOILER, ["co"], times, random.normal(size=len(times)))
    backlogs = np.split(np.arange(len(times)), np.cumsum(random.integers(6, 20, 130)))
    for turn in np.array_split(random.permutation(len(backlogs)), 4):
        ingest(readings[np.concatenate([backlogs[index] for index in turn])])
        outline = read_outline(store, BOILER, MONTH, 720)
    assert len(store.read_points("reading_hour")) == 720
    for figure, direct in zip(("low", "high"), store.extremes(BOILER, MONTH, HOUR_MS), strict=True):
        assert outline.series(figure, "co")[1].tolist() == direct.values[:, 0].tolist()

    tags = {**BOILER._asdict(), "channel": "co"}
    store.write_points(
        [
            Point("baseline", tags, MONTH.start_ms + minute * MINUTE_MS, {"baseline": minute})
            for minute in range(120)
        ]
    )
    early = read_outline(store, BOILER, Span(MONTH.start_ms, MONTH.start_ms + HOUR_MS), 4)
    assert early.series("baseline", "co")[1].tolist() == [0, 15, 30, 45]
    later = Span(MONTH.start_ms + DAY_MS, MONTH.start_ms + DAY_MS + HOUR_MS)
    assert read_outline(store, BOILER, later, 4).series("baseline", "co")[1].tolist() == [60]
