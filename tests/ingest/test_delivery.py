"""The real ingest process, between a real broker and a real database."""

import resource
import signal

import pytest

from firedamp.state.database import Database
from firedamp.state.outbox import Outbox
from firedamp.state.rejects import Rejects
from support.listener import Listener
from support.processes import run_firedamp
from support.servers import InfluxDB, Mosquitto
from support.waiting import wait_until

T0 = 1_700_000_000_000
READINGS = "firedamp/plant/boiler/readings"
RECEIPTS = "firedamp/plant/boiler/receipt"
HEALTH = "firedamp/_services/ingest/health"


@pytest.fixture
def start_ingest(start_firedamp, mosquitto, influxdb):
    def start(**env):
        return start_firedamp("ingest", "--broker", mosquitto.url, "--store", influxdb.url, env=env)

    return start


@pytest.fixture
def device(mosquitto):
    with Listener(mosquitto.port, RECEIPTS, HEALTH) as listener:
        yield listener


def send(device, numbers, rows=1):
    for number in numbers:
        table = [[T0 + number * rows + row, 2] for row in range(rows)]
        device.publish(READINGS, {"id": str(number), "channels": ["ch4"], "rows": table})


def receipted(device):
    return {int(key) for receipt in device.payloads(RECEIPTS) for key in receipt["ids"]}


def problems(device):
    return (device.payloads(HEALTH) or [{}])[-1].get("problems", {})


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_what_is_sent_while_ingest_is_dead_is_stored_once(start_ingest, device, influxdb, version):
    ingest = start_ingest(FIREDAMP_MQTT_VERSION=version).wait_for_output("listening")
    send(device, range(100))
    ingest.kill()
    send(device, range(50, 200))
    ingest.start().wait_for(lambda: influxdb.count("ch4") == 200, "200 readings")
    wait_until(lambda: receipted(device) >= set(range(50, 200)))


def test_garbage_is_kept_with_its_reason_and_stalls_nothing(
    start_ingest, device, influxdb, tmp_path
):
    ingest = start_ingest(FIREDAMP_MQTT_VERSION="3.1.1").wait_for_output("listening")
    garbage = [b"\xff\x00", b"[" * 100_000, b'{"id": "-1", "values": "x"}', b"x" * 2_000_000]
    for number in range(20):
        for payload in garbage:
            device.publish(READINGS, payload)
        send(device, [number])
    ingest.wait_for(lambda: influxdb.count("ch4") == 20, "the good readings")
    wait_until(lambda: receipted(device) == set(range(-1, 20)))
    rejects = list(Rejects(Database(tmp_path / "firedamp-data/ingest/ingest.db")))
    assert len(rejects) == 80
    assert rejects[0].message.payload == garbage[0]
    assert all(reject.reason for reject in rejects)


def test_a_resent_message_without_a_time_keeps_it_across_a_restart(start_ingest, device, influxdb):
    ingest = start_ingest().wait_for_output("listening")
    device.publish(READINGS, message := {"id": "1", "values": {"ch4": 2}})
    ingest.wait_for(lambda: influxdb.count("ch4") == 1, "the reading")
    ingest.kill()
    ingest.start().wait_for_output("listening")
    device.publish(READINGS, message)
    device.publish(READINGS, {"values": {"marker": 1}})
    ingest.wait_for(lambda: influxdb.count("marker"), "the marker")
    assert influxdb.count("ch4") == 1


def test_it_starts_before_the_broker_and_the_database(start_ingest, mosquitto, influxdb):
    mosquitto.kill()
    influxdb.kill()
    ingest = start_ingest().wait_for_output("cannot reach the broker")
    mosquitto.start()
    ingest.wait_for_output("listening")
    with Listener(mosquitto.port, RECEIPTS) as device:
        send(device, range(10))
        wait_until(lambda: len(receipted(device)) == 10)
    influxdb.start()
    ingest.wait_for(lambda: influxdb.count("ch4") == 10, "the readings")


def test_a_full_outbox_withholds_receipts_and_drops_nothing(start_ingest, device, influxdb):
    influxdb.signal(signal.SIGSTOP)  # A database that hangs is worse than one that is down.
    ingest = start_ingest(FIREDAMP_OUTBOX_LIMIT_MB="0.01").wait_for_output("listening")
    send(device, [0], rows=1000)
    wait_until(lambda: receipted(device) == {0})
    send(device, range(1, 10), rows=1000)
    wait_until(lambda: "outbox" in problems(device))
    assert receipted(device) == {0}
    influxdb.signal(signal.SIGCONT)
    ingest.wait_for(lambda: influxdb.count("ch4") == 10_000, "every reading")
    wait_until(lambda: len(receipted(device)) == 10)


def test_a_disk_that_takes_no_more_withholds_receipts(start_ingest, device, influxdb):
    ingest = start_ingest().wait_for_output("listening")
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(ingest.child.pid, resource.RLIMIT_FSIZE, (4096, unlimited))
    send(device, range(10))
    wait_until(lambda: "disk" in problems(device))
    assert not receipted(device)
    resource.prlimit(ingest.child.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    ingest.wait_for(lambda: influxdb.count("ch4") == 10, "every reading")


def test_sigterm_drains_the_outbox(start_ingest, device, influxdb, tmp_path):
    ingest = start_ingest().wait_for_output("listening")
    send(device, range(5), rows=500)
    wait_until(lambda: len(receipted(device)) == 5)
    assert ingest.stop() == 0
    assert influxdb.count("ch4") == 2500
    assert not Outbox(Database(tmp_path / "firedamp-data/ingest/ingest.db")).size_bytes


def test_old_readings_go_only_when_a_retention_is_set(start_ingest, device, influxdb):
    ingest = start_ingest().wait_for_output("listening")
    send(device, [0])
    device.publish(READINGS, {"values": {"ch4": 3}})
    ingest.wait_for(lambda: influxdb.count("ch4") == 2, "both readings")
    ingest.stop()
    ingest = start_ingest(FIREDAMP_RETENTION_DAYS="30")
    ingest.wait_for(lambda: influxdb.count("ch4") == 1, "the old reading to go")


@pytest.mark.parametrize("wrong", ["BROKER", "STORE"])
def test_a_wrong_password_ends_it_with_one_line(tmp_path, wrong):
    with (
        Mosquitto(tmp_path / "mosquitto", logins={"sink": "right"}) as broker,
        InfluxDB(tmp_path / "influxdb", admin=("sink", "right")) as store,
    ):
        env = {"FIREDAMP_BROKER": broker.url, "FIREDAMP_STORE": store.url}
        for server in ("BROKER", "STORE"):
            env[f"FIREDAMP_{server}_USERNAME"] = "sink"
            env[f"FIREDAMP_{server}_PASSWORD"] = "hunter2" if server == wrong else "right"
        result = run_firedamp("ingest", env=env, cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert wrong.lower() in line
    assert "refused the user name or password" in line
    assert "hunter2" not in line


def test_an_outbox_on_a_full_disk_drains_when_the_store_is_back(start_ingest, device, influxdb):
    influxdb.kill()
    ingest = start_ingest().wait_for_output("listening")
    send(device, range(30), rows=5000)
    wait_until(lambda: len(receipted(device)) == 30)
    resource.prlimit(ingest.child.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    influxdb.start()
    ingest.wait_for(lambda: influxdb.count("ch4") == 150_000, "every reading")
