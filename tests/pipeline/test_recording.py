"""A real week of methane readings through every service, each in a process of its own."""

import json

import pytest

from support.listener import Listener
from support.plant import ALARMS, events
from support.processes import run_firedamp
from support.servers import Mosquitto
from support.waiting import wait_until

READINGS = 77_131
WEEK = ("--from", "2022-05-09T00:00:00Z", "--to", "2022-05-16T00:00:00Z")


@pytest.fixture(scope="module")
def recording(data_dir):
    return data_dir / "metec" / "readings.csv"


@pytest.fixture(scope="module")
def replayed_leaks(recording):
    lines = run_firedamp("replay", recording, "--json").stdout.splitlines()
    leaks = [event for event in map(json.loads, lines) if event["kind"] == "leak"]
    assert len(leaks) >= 32
    return leaks


@pytest.fixture
def mosquitto(tmp_path):
    """As installed, with a queue of only 1,000 messages."""
    with Mosquitto(tmp_path / "mosquitto", config="") as server:
        yield server


def disturb(ingest, influxdb, bus):
    wait_until(lambda: influxdb.count("ch4_ppm") > 5_000)
    ingest.kill()
    ingest.start().wait_for_output("listening")
    influxdb.stop()
    ingest.wait_for_output("waits in the outbox")
    for garbage in (b"", b"\xff\xfe", b"{" * 5_000, b'{"values": {"ch4_ppm": "high"}}') * 25:
        bus.publish("firedamp/default/e/readings", garbage)
    ingest.kill()
    ingest.start().wait_for_output("waits in the outbox")
    influxdb.start()


@pytest.mark.parametrize("disturbed", [False, True], ids=["calm", "disturbed"])
def test_every_reading_is_stored_and_live_alarms_equal_replayed_ones(
    start_firedamp, mosquitto, influxdb, recording, replayed_leaks, tmp_path, disturbed
):
    servers = ("--broker", mosquitto.url, "--store", influxdb.url)
    ingest, stream = (start_firedamp(name, *servers) for name in ("ingest", "stream"))
    ingest.wait_for_output("listening")
    stream.wait_for_output("listening")
    with Listener(mosquitto.port, ALARMS) as bus:
        publish = start_firedamp("publish", recording, "--broker", mosquitto.url)
        if disturbed:
            disturb(ingest, influxdb, bus)
        assert publish.child.wait(300) == 0, publish.output
        wait_until(lambda: influxdb.count("ch4_ppm") >= READINGS, "the readings")
        wait_until(lambda: len(events(bus, "leak")) >= len(replayed_leaks), "the alarms")
        assert (ingest.stop(), stream.stop()) == (0, 0)
        assert events(bus, "leak") == replayed_leaks
    assert influxdb.count("ch4_ppm") == READINGS
    stored = influxdb.store().read_points("alarm_event", tags={"kind": "leak"})
    assert len(stored) == len(replayed_leaks)

    nightly = run_firedamp("nightly", "--once", *WEEK, *servers, cwd=tmp_path)
    assert nightly.returncode == 0, nightly.stderr
    quality = {
        field for point in influxdb.store().read_points("nightly_quality") for field in point.fields
    }
    assert {"silhouette", "davies_bouldin", "calinski_harabasz", "dunn"} <= quality
