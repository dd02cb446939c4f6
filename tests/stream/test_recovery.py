"""The real stream process, through crashes of its own and of the broker."""

import json
from contextlib import closing

import pytest

from firedamp.bus.requests import read_retained
from firedamp.store.incidents import read_incidents
from firedamp.store.sqlite import SqliteStore
from firedamp_schemas.alarms import AlarmEvent
from support.listener import Listener
from support.plant import ALARMS, Sensor, events, fault_causes, order
from support.waiting import wait_until

LEAK = "firedamp/plant/boiler/alarms/leak"


@pytest.fixture
def stream(start_firedamp, mosquitto):
    return start_firedamp("stream", "--broker", mosquitto.url).wait_for_output("listening")


@pytest.fixture
def bus(mosquitto):
    with Listener(mosquitto.port, ALARMS, "firedamp/+/+/results") as listener:
        yield listener


@pytest.fixture
def leaking(stream, bus):
    sensor = Sensor(bus, "boiler")
    sensor.send(3600)
    sensor.send(60, ppm=40)
    wait_until(lambda: events(bus, "leak", change="raised"), "the leak")
    return sensor


def changes(bus):
    return [event["event"] for event in events(bus, "leak") if event["event"] != "updated"]


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_restart_during_a_leak_keeps_the_alarm_and_the_baseline(
    stream, bus, leaking, mosquitto, ending
):
    assert order(mosquitto, "acknowledge").ok
    wait_until(lambda: "acknowledged" in changes(bus))
    getattr(stream, ending)()
    leaking.send(1800, ppm=40)  # A detector that began afresh would learn this as clean air.
    stream.start()
    gas_gone_ms = leaking.time_ms
    leaking.send(7200)
    (cleared,) = wait_until(lambda: events(bus, "leak", change="cleared"), "the all-clear")
    assert changes(bus).count("raised") == 1
    assert len({event["id"] for event in events(bus, "leak")}) == 1
    assert AlarmEvent.model_validate(cleared).time >= gas_gone_ms


def test_a_broker_that_lost_everything_gets_the_alarm_back(stream, bus, leaking, mosquitto):
    mosquitto.kill()
    mosquitto.start()
    retained = wait_until(lambda: read_retained(mosquitto.address, [LEAK]), "the retained alarm")
    assert json.loads(retained[LEAK])["active"]
    stream.wait_for_output("the broker lost this session")


def test_events_and_commands_reach_the_store(stream, leaking, mosquitto, tmp_path):
    result = order(mosquitto, "acknowledge")
    assert stream.stop() == 0
    store = SqliteStore(tmp_path / "firedamp-data/store/firedamp.db")
    stored = store.read_points("alarm_event", tags={"device": "boiler", "kind": "leak"})
    assert {"raised", "acknowledged"} <= {point.tags["event"] for point in stored}
    (command,) = store.read_points("command")
    assert (command.fields["id"], command.fields["author"]) == (result.id, "shift")
    assert store.read_points("alarm_state", tags={"kind": "leak"})[-1].fields["active"] == 1


def test_the_journal_has_each_command_of_a_burst_once(stream, bus, leaking, tmp_path):
    assert stream.stop() == 0  # So that they all come in one batch.
    ids = [f"shelve-{number}" for number in range(20)]
    details = {"action": "shelve", "kind": "leak", "reason": "repair", "duration_s": 600}
    for command_id in ids * 2:
        signed = {"id": command_id, "author": "shift", "expires": "2100-01-01T00:00:00Z"}
        bus.publish("firedamp/plant/boiler/commands", signed | details)
    stream.start()
    wait_until(lambda: len(bus.payloads("firedamp/+/+/results")) >= 2 * len(ids), "the answers")
    assert stream.stop() == 0
    stored = SqliteStore(tmp_path / "firedamp-data/store/firedamp.db").read_points("command")
    assert [(point.fields["id"], point.fields["ok"]) for point in stored] == [
        (one, 1) for one in ids
    ]


def test_a_malformed_command_is_answered_and_garbage_ignored(stream, bus):
    for topic in ("plant/boiler/commands", "plant/signatures", "_services/ingest/health"):
        bus.publish(f"firedamp/{topic}", b"\xff{")
    bus.publish("firedamp/plant/boiler/commands", {"id": "7", "action": "explode"})
    (answer,) = stream.wait_for(lambda: bus.payloads("firedamp/+/+/results"), "the answer")
    assert (answer["id"], answer["ok"]) == ("7", False)


@pytest.mark.parametrize("lost", [["stream"], ["stream", "store"]])
def test_a_standing_alarm_outlives_its_state_and_ends_with_its_gas(
    stream, bus, leaking, mosquitto, tmp_path, lost
):
    assert order(mosquitto, "acknowledge").ok
    stream.stop()
    for path in [path for name in lost for path in tmp_path.glob(f"firedamp-data/{name}/*.db")]:
        path.write_bytes(b"damaged" * 1000)
    stream.start().wait_for_output("being rebuilt")
    leaking.send(1800, ppm=40)
    assert order(mosquitto, "acknowledge", kind="leak").message == "already acknowledged"
    assert json.loads(read_retained(mosquitto.address, [LEAK])[LEAK])["active"]
    leaking.send(1800)
    wait_until(lambda: events(bus, "leak", change="cleared"), "the all-clear")
    assert len({event["id"] for event in events(bus, "leak")}) == 1
    if "store" not in lost:
        wait_until(lambda: "state" in fault_causes(bus, "stream"), "the fault")


def test_an_incident_outlives_its_state_as_one_record_with_its_verdict(
    stream, bus, leaking, firedamp, mosquitto, tmp_path
):
    def stored():
        with closing(SqliteStore(tmp_path / "firedamp-data/store/firedamp.db")) as store:
            return read_incidents(store)

    later = Sensor(bus, "stove")
    later.send(3630)
    later.send(60, ppm=40)
    leaking.send(600)  # The alarm that opened the incident ends, and the other stands.
    wait_until(lambda: events(bus, "leak", change="cleared"), "the first all-clear")
    (before,) = wait_until(lambda: [one for one in stored() if one.size == 2], "the record")
    firedamp("incidents", "review", before.id, "--verdict", "leak", "--broker", mosquitto.url)
    stream.stop()
    (tmp_path / "firedamp-data/stream/stream.db").write_bytes(b"damaged" * 1000)
    stream.start().wait_for_output("being rebuilt")
    later.send(1800)
    wait_until(lambda: any(one.end for one in stored()), "its end")
    (after,) = stored()
    assert (after.raised_at, after.size, after.verdict) == (before.raised_at, 2, "leak")


def test_a_damaged_store_holds_up_no_alarm(start_firedamp, mosquitto, bus, tmp_path):
    (folder := tmp_path / "firedamp-data/store").mkdir(parents=True)
    (folder / "firedamp.db").write_bytes(b"damaged" * 1000)
    stream = start_firedamp("stream", "--broker", mosquitto.url).wait_for_output("listening")
    sensor = Sensor(bus, "boiler")
    sensor.send(3600)
    sensor.send(60, ppm=40)
    stream.wait_for(lambda: events(bus, "leak"), "the leak")
    stream.wait_for_output("firedamp.db is damaged")
