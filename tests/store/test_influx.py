import gc
import tracemalloc

import httpx
import pytest

from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.time import Span
from firedamp.store.base import (
    StoreLoginError,
    StoreRefusedError,
    StoreSetupError,
    StoreUnavailableError,
)
from firedamp.store.influx import InfluxStore
from firedamp.store.line_protocol import encode_point
from firedamp_schemas.names import DeviceKey
from support.processes import free_port
from support.servers import InfluxDB

READING = Readings.of_device(DeviceKey("plant", "boiler"), ["ch4"], [1_798_890_000_000], [2])


def test_a_login_is_needed_and_never_shown(tmp_path):
    with InfluxDB(tmp_path, admin=("admin", "right")) as server:
        with pytest.raises(StoreLoginError) as failure:
            InfluxStore(server.url, "admin", "hunter2").write_readings(READING)
        assert "hunter2" not in str(failure.value)
        server.store().write_readings(READING)
        assert server.count("ch4") == 1


def test_a_store_that_is_down_is_unavailable():
    with pytest.raises(StoreUnavailableError, match="cannot reach"):
        InfluxStore(f"http://127.0.0.1:{free_port()}/gas").write_readings(READING)


def test_bad_data_is_refused_and_a_failed_statement_raises(influxdb):
    store = influxdb.store()
    store.write_points([Point("reading", {}, 1_798_890_000_000, {"ch4": "text"})])
    with pytest.raises(StoreRefusedError, match="field type conflict"):
        store.write_readings(READING)
    with pytest.raises(StoreUnavailableError, match="database not found"):
        InfluxStore(f"{influxdb.server}/misspelt").read_points("health")


def test_text_that_another_program_wrote_among_the_readings_hides_none(influxdb):
    store, key, time_ms = influxdb.store(), READING.devices[0], int(READING.times[0])
    notes = [Point("reading", key._asdict(), at, {"note": "ok"}) for at in (time_ms - 1, time_ms)]
    store.write_points(notes)
    store.write_readings(READING)
    (batch,) = store.read_readings(key)
    assert (batch.channels, batch.values.tolist()) == (("ch4",), [[2]])
    assert list(store.read_readings(key, Span(0, time_ms))) == []
    assert time_ms in store.steps_with_readings(key, Span(time_ms - 5000, time_ms + 5000), 1000)


def test_what_has_been_written_is_freed_without_a_collection(influxdb):
    store, count = influxdb.store(), 2_000
    readings = Readings.of_device(DeviceKey("site", "one"), ["gas"], range(count), [1.5] * count)
    store.write_readings(readings)
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(10):
            store.write_readings(readings)
        held_bytes, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held_bytes < 10 * count * len("reading,device=one,site=site") / 2


def test_no_text_can_start_a_line_of_its_own():
    line = encode_point(Point("m", {"tag": "a\nevil x=1\\"}, 5, {"text": 'b"\nevil x=1'}))
    assert line == rb'm,tag=a\ evil\ x\=1/ text="b\" evil x=1" 5'


def stand_in(monkeypatch, version, answer):
    """A store whose server is only imitated, since the tests have InfluxDB 1 alone."""

    def handle(_, request):
        if request.url.path != "/ping":
            return answer(request)
        if request.headers.get("Authorization") != "Bearer token":
            return httpx.Response(401)
        return httpx.Response(200, headers={"X-Influxdb-Version": version})

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle)
    return InfluxStore(f"http://127.0.0.1:{free_port()}/gas", password="token")


def test_version_3_is_refused_before_anything_is_written_or_read(monkeypatch):
    store = stand_in(monkeypatch, "3.4.2", lambda request: pytest.fail(str(request.url)))
    for use in (store.check, store.devices, lambda: store.write_readings(READING)):
        with pytest.raises(StoreSetupError, match=r"it is InfluxDB 3\.4\.2.*use InfluxDB 1 or 2"):
            use()


def test_a_missing_bucket_on_version_2_is_called_that(monkeypatch):
    def answer(request):
        if request.url.path == "/write":
            return httpx.Response(404, json={"code": "not found", "message": "no dbrp found"})
        return httpx.Response(
            200, json={"results": [{"error": "not implemented: CREATE DATABASE"}]}
        )

    with pytest.raises(StoreSetupError, match="no bucket gas") as failure:
        stand_in(monkeypatch, "v2.7.12", answer).write_readings(READING)
    assert "not implemented" not in str(failure.value)
