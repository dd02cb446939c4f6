"""What the stream service shows of each device, beside its alarms."""

from firedamp.bus.requests import read_retained
from firedamp.store.sqlite import SqliteStore
from support.listener import Listener
from support.plant import ALARMS, Sensor, fault_causes, order
from support.waiting import wait_until

STATE = "firedamp/plant/boiler/state"
LEAK_ENTITY = "homeassistant/binary_sensor/+/leak/state"


def test_a_device_is_shown_from_its_first_reading_until_it_is_forgotten(
    start_firedamp, mosquitto, tmp_path
):
    env = {"FIREDAMP_HOME_ASSISTANT": "true"}
    stream = start_firedamp("stream", "--broker", mosquitto.url, env=env).wait_for_output(
        "listening"
    )
    with Listener(mosquitto.port, ALARMS, STATE, LEAK_ENTITY) as bus:

        def shows(topic, field, value):
            wait_until(lambda: [body[field] for body in bus.payloads(topic)][-1:] == [value], field)

        sensor = Sensor(bus, "boiler")
        sensor.send(1)
        shows(STATE, "phase", "warming_up")
        shows(LEAK_ENTITY, "state", "OFF")
        sensor.send(3600)
        shows(STATE, "phase", "watching")
        sensor.send(60, ppm=40)
        shows(LEAK_ENTITY, "state", "ON")
        shows(STATE, "alarms", ["leak"])

        report = {
            "time": sensor.time_ms,
            "values": {"ch4_ppm": 40},
            "faults": {"spool": "it is full"},
        }
        bus.publish(sensor.topic, report)
        wait_until(lambda: "device" in fault_causes(bus, "boiler"))

        assert order(mosquitto, "forget").ok
        leftovers = ["firedamp/plant/boiler/#", "homeassistant/#"]
        wait_until(lambda: not read_retained(mosquitto.address, leftovers), "the topics to empty")
    assert stream.stop() == 0
    store = SqliteStore(tmp_path / "firedamp-data/store/firedamp.db")
    assert store.read_points("alarm_state", tags={"kind": "leak"})[-1].fields["annunciated"] == 0
