import json

import numpy as np
import pytest

from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.runtime.drain import REQUESTS_PER_REFUSAL, Drain
from firedamp.runtime.health import Monitor
from firedamp.state.database import Database
from firedamp.store.base import StoreRefusedError, StoreUnavailableError
from firedamp_schemas.names import DeviceKey

GOOD, BAD = DeviceKey("plant", "good"), DeviceKey("plant", "bad")


class AllOrNothingStore:
    """Refuses a whole request for one negative value, as InfluxDB 2 and 3 do for a bad line."""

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
        if any(point.fields["n"] < 0 for point in points):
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
