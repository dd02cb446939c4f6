import tomllib

from firedamp.operations.discovery.advice import Survey
from support.decoding import NOW, decoder, message, rows_of
from support.vendor_samples import SAMPLES


def discover(*sent):
    """The printed settings, and the readings that they give for the same messages."""
    survey, messages = Survey(), [message(payload, topic) for topic, payload in sent]
    for one in messages:
        survey.add(one._replace(retained=True))
    text = survey.settings()
    decoded = decoder(*tomllib.loads(text).get("sources", [])).decode(messages)
    assert decoded.rejected == []
    return text, rows_of(decoded.batches)


def test_the_printed_settings_read_every_format():
    _, readings = discover(*((topic, payload) for _, topic, payload, _ in SAMPLES.values()))
    assert readings == [expected for *_, expected in SAMPLES.values()]


def test_prefixes_and_fields_that_name_the_device():
    text, readings = discover(
        ("esphome/attic/sensor/ch4/state", "1"),
        ("esphome/shed/sensor/ch4/state", "2"),
        ("cellar/tele/SENSOR", {"Time": "2027-01-02T12:40:00", "MQ4": 3}),
        ("air/data", {"device_id": "n7", "timestamp": NOW - 5, "time": 17, "co": 4}),
        ("hall/co2", {"value": 5}),
    )
    assert text.count("[[sources]]") == 4
    assert readings == [
        ("default/attic", NOW, {"ch4": 1}),
        ("default/shed", NOW, {"ch4": 2}),
        ("default/cellar", NOW, {"MQ4": 3}),
        ("default/n7", NOW - 5, {"co": 4}),
        ("default/hall", NOW, {"co2": 5}),
    ]


def test_devices_of_one_name_in_two_places_stay_apart():
    _, readings = discover(("north/pump/ch4", "1"), ("south/pump/ch4", "2"))
    assert [device for device, _, _ in readings] == ["north/pump", "south/pump"]


def test_what_is_no_gas_sensor_is_named_and_left_out():
    text, readings = discover(
        ("zigbee2mqtt/lamp", {"brightness": 200}),
        ("zigbee2mqtt/hob", {"gas": False}),
        ("tele/plug/SENSOR", {"ENERGY": {"Power": 40}}),
        ("tele/plug/STATE", {"Heap": 25}),
        ("doorbell/ring", "ding"),
    )
    assert readings == [("default/hob", NOW, {"gas": 0})]
    assert "named like a gas: lamp" in text
    assert '# format = "tasmota"' in text


def test_fahrenheit_is_learnt_from_what_esphome_tells_home_assistant():
    config = {"stat_t": "attic/sensor/temperature/state", "unit_of_meas": "°F"}
    _, readings = discover(
        ("homeassistant/sensor/attic/temperature/config", config),
        ("attic/sensor/temperature/state", "50"),
        ("attic/sensor/co/state", "1"),
    )
    assert readings[0][2] == {"temperature": 10}
