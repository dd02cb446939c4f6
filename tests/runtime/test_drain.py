import json
from types import SimpleNamespace

import numpy as np
import pytest

from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.time import now_ms
from firedamp.runtime.drain import Drain
from firedamp.runtime.health import Monitor
from firedamp.runtime.refusals import REQUESTS_PER_REFUSAL
from firedamp.state.database import Database, DiskError
from firedamp.state.reserve import draw_on_reserve, keep_reserve
from firedamp.store.base import StoreRefusedError, StoreUnavailableError
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS

GOOD, BAD = DeviceKey("plant", "good"), DeviceKey("plant", "bad")


class AllOrNothingStore:
    """Refuses a whole request for one negative value, as InfluxDB 2 does for a bad line."""

    def __init__(self):
        self.stored, self.points, self.requests, self.down = set(), [], 0, False

    def write_readings(self, *batches):
        self.requests += 1
        if self.down:
            raise StoreUnavailableError("down")
        if any((batch.values < 0).any() for batch in batches):
            raise StoreRefusedError("negative")
        self.stored |= {(b.devices[0], time) for b in batches for time in b.times.tolist()}

    def write_points(self, points):
        if any(point.fields.get("n", 0) < 0 for point in points):
            raise StoreRefusedError("negative")
        self.points += points


@pytest.fixture
def store():
    return AllOrNothingStore()


@pytest.fixture
def monitor():
    return Monitor("ingest")


@pytest.fixture
def drain(tmp_path, store, monitor):
    return Drain(Database(tmp_path / "ingest.db"), store, monitor)


def batch(device, values):
    return Readings.of_device(device, ["ch4"], np.arange(len(values)), values)


def test_one_bad_row_is_set_aside_and_the_rest_stored(drain, store):
    values = np.ones(1000)
    values[377] = -1
    drain.outbox.add_readings(batch(BAD, values))
    assert drain.step()
    assert store.stored == {(BAD, time) for time in range(1000) if time != 377}
    (reject,) = drain.rejects
    assert (reject.message.topic, reject.reason) == ("firedamp/plant/bad/readings", "negative")
    assert json.loads(reject.message.payload) == {"channels": ["ch4"], "rows": [[377, -1]]}


def test_a_flood_of_bad_rows_costs_few_requests_and_no_other_device_a_reading(drain, store):
    drain.outbox.add_readings(batch(BAD, -np.ones(20_000)))
    drain.outbox.add_readings(batch(GOOD, np.ones(50)))
    assert drain.step()
    assert store.stored == {(GOOD, time) for time in range(50)}
    assert store.requests < 3 * REQUESTS_PER_REFUSAL
    assert sum(len(json.loads(r.message.payload)["rows"]) for r in drain.rejects) == 20_000


def test_a_bad_point_does_not_take_the_others_with_it(drain, store):
    drain.outbox.add_points([Point("m", {}, n, {"n": n}) for n in (1, -1, 2)])
    assert drain.step()
    assert [point.time_ms for point in store.points] == [1, 2]


def test_an_outage_is_reported_and_loses_nothing(drain, store, monitor):
    drain.outbox.add_readings(batch(GOOD, [1.0]))
    store.down = True
    assert not drain.step()
    assert "down" in monitor.report().problems["store"]
    store.down = False
    assert drain.step()
    assert (store.stored, monitor.report().problems) == ({(GOOD, 0)}, {})


def test_influxdb_keeps_the_rest_of_what_it_refuses_and_the_refusal_is_a_problem(
    influxdb, tmp_path, monitor
):
    store, times = influxdb.store(), now_ms() - np.arange(300)
    drain = Drain(Database(tmp_path / "ingest.db"), store, monitor)
    store.write_points([Point("reading", {}, int(at), {"state": "text"}) for at in times[[0, -1]]])
    drain.outbox.add_readings(Readings.of_device(BAD, ["ch4", "state"], times, np.ones((300, 2))))
    assert drain.step()
    assert influxdb.count("ch4") == 300
    assert "plant/bad were refused" in (problem := monitor.report().problems["refused"])
    assert 'field "state"' in problem
    assert [json.loads(r.message.payload)["channels"] for r in drain.rejects] == [["state"]]

    influxdb.execute("CREATE RETENTION POLICY day ON firedamp DURATION 1d REPLICATION 1 DEFAULT")
    both = np.concatenate((times[:5], times - 30 * DAY_MS))
    drain.outbox.add_readings(Readings.of_device(GOOD, ["co"], both, np.ones(305)))
    assert drain.step()
    assert influxdb.count("co") == 5
    assert "beyond retention" in monitor.report().problems["refused"]
    assert monitor.report().counters["readings_refused"] == 600


def test_an_outbox_that_cannot_be_cleared_still_reaches_the_store(
    drain, store, monitor, monkeypatch
):
    def fail(through):
        raise DiskError("disk is full")

    drain.outbox.add_readings(batch(GOOD, np.ones(250_000)))
    drain.outbox.add_readings(batch(BAD, [-1.0]))
    monkeypatch.setattr(drain.outbox, "remove", fail)
    while drain.step():
        pass
    assert len(store.stored) == 250_000
    assert "disk is full" in monitor.report().problems["outbox_stuck"]
    monkeypatch.undo()
    assert drain.step()
    assert (drain.outbox.size_bytes, len(list(drain.rejects))) == (0, 1)
    assert "outbox_stuck" not in monitor.report().problems


def test_a_full_disk_is_given_half_of_the_reserve_each_time(tmp_path, monkeypatch):
    disk = SimpleNamespace(total=10_000_000, free=9_000_000)
    monkeypatch.setattr("shutil.disk_usage", lambda _: disk)
    sizes = []
    for disk.free in (9_000_000, 0, 0, 1_000_000, 9_000_000):
        draw_on_reserve(tmp_path)
        keep_reserve(tmp_path)
        sizes.append((tmp_path / "reserve").stat().st_size // 1000)
    assert sizes == [1000, 500, 250, 250, 1000]


@pytest.mark.parametrize(("kept_mb", "ends_mb"), [(0, 4), (8, 24)])
def test_a_file_shrinks_in_short_steps_and_only_if_mostly_empty(tmp_path, store, kept_mb, ends_mb):
    database = Database(path := tmp_path / "stream.db")
    drain = Drain(database, store, Monitor("stream"))
    database.query("CREATE TABLE filler (data)")
    for _ in range(24):
        database.query("INSERT INTO filler VALUES (zeroblob(1000000))")
    database.query("DELETE FROM filler WHERE rowid > ?", kept_mb)
    database.query("PRAGMA wal_checkpoint")
    sizes_mb = [path.stat().st_size / 1e6]
    for _ in range(8):
        assert drain.step()
        sizes_mb.append(path.stat().st_size / 1e6)
    assert max(-np.diff(sizes_mb)) < 5
    assert sizes_mb[-1] == pytest.approx(ends_mb, abs=1)
