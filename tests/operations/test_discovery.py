import random
import re
import tomllib

import pytest

from firedamp.domain.inventory import DeviceProfile, Inventory
from firedamp.operations.discovery.advice import Survey
from firedamp.payloads.sources import Source
from support.decoding import NOW, decoder, message, rows_of
from support.vendor_samples import SAMPLES


def discover(*sent, listed=(), sources=(), sites=()):
    """The printed settings, and the readings that they give for the same messages."""
    devices = [DeviceProfile(site=one.split("/")[0], device=one.split("/")[1]) for one in listed]
    survey = Survey(Inventory(devices), [Source(**source) for source in sources], sites)
    messages = [message(payload, topic) for topic, payload in sent]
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
    assert readings == [("default/hob", NOW, {"gas": 0, "gas_alarm": 0})]
    assert "named like a gas: lamp" in text
    assert '# format = "tasmota"' in text


def test_the_advice_for_a_raw_input_works_to_the_letter():
    sent = ("tele/t1/SENSOR", {"ANALOG": {"A0": 309}})
    text, _ = discover(sent, listed=["plant/t1"])
    section = text[text.index("# [[sources]]") :].replace("# ", "")
    mapping = re.search(r'fields\.".*?" = ".*?"', text)[0]
    decoded = decoder(*tomllib.loads(section + mapping)["sources"]).decode([message(*sent[::-1])])
    assert rows_of(decoded.batches) == [("plant/t1", NOW, {"gas_raw": 309})]


def test_fahrenheit_is_learnt_from_what_esphome_tells_home_assistant():
    config = {"stat_t": "attic/sensor/temperature/state", "unit_of_meas": "°F"}
    _, readings = discover(
        ("homeassistant/sensor/attic/temperature/config", config),
        ("attic/sensor/temperature/state", "50"),
        ("attic/sensor/co/state", "1"),
    )
    assert readings[0][2] == {"temperature": 10}


def devices_of(*sent, **settings):
    return [device for device, _, _ in discover(*sent, **settings)[1]]


@pytest.mark.parametrize("ids", [[101, 202], [101]])
def test_the_sensors_behind_one_receiver_stay_apart(ids):
    sent = [{"model": "Acme-HCHO", "id": one, "channel": one, "hcho_ppb": 4} for one in ids]
    text, readings = discover(*(("rtl_433/shedpi/events", payload) for payload in sent))
    assert 'device_field = "id"' in text
    assert [device for device, _, _ in readings] == [f"default/{one}" for one in ids]


def test_one_address_behind_two_gateways_is_two_devices():
    sent = [(f"bus/{line}/data", {"addr": head, "co": 1}) for line in "ab" for head in (1, 2)]
    assert devices_of(*sent) == ["a/1", "a/2", "b/1", "b/2"]


def test_a_number_for_each_message_is_no_device():
    sent = [("air/hall", {"id": number, "co": 1}) for number in (900, 901, 902)]
    assert set(devices_of(*sent)) == {"default/hall"}


@pytest.mark.parametrize(
    ("payloads", "why"),
    [
        ([{"id": 1, "co": 1}, {"id": 2, "co": 1}], "may number the messages"),
        ([{"gas": "CO", "ppm": 1}, {"gas": "H2S", "ppm": 1}], "`gas` changes"),
        ([{"ch4": 1, "unit": "ppm"}, {"ch4": 1, "unit": "%LEL"}], "`unit` changes"),
        ([{"device": "a", "head": one, "co": 1} for one in (1, 2)], "`head` changes"),
        ([{"all": [{"sensor_id": one, "co": 1}]} for one in "ab"], "`all.0.sensor_id` changes"),
    ],
)
def test_what_might_mix_two_series_is_commented_out_with_the_reason(payloads, why):
    text, readings = discover(*(("air/hall", payload) for payload in payloads))
    assert (readings, why in text) == ([], True)


def test_no_advice_puts_two_sensors_in_one_series():
    rng = random.Random(1)
    for _ in range(60):
        naming = rng.choice(["id", "mac", "sensor", "device_id", "addr", "meta"])
        sent = []
        for sensor in rng.choices(range(1, 6), k=rng.randrange(2, 12)):
            name = {"meta": {"serial": sensor}} if naming == "meta" else {naming: sensor}
            sent.append((f"plant/gw{sensor % 2}/events", name | {"co_ppm": sensor}))
        series = {}
        for device, _, values in discover(*sent)[1]:
            assert series.setdefault(device, values["co_ppm"]) == values["co_ppm"], sent


def test_devices_of_one_name_in_two_formats_stay_apart():
    sent = ("hob/sensor/co/state", "1"), ("zigbee2mqtt/hob", {"co": 2})
    assert devices_of(*sent) == ["esphome/hob", "zigbee2mqtt/hob"]


@pytest.mark.parametrize(
    ("settings", "devices"),
    [
        ({"listed": ["home/Attic"]}, ["home/attic", "home/shed"]),
        ({"listed": ["home/attic", "farm/shed"]}, ["home/attic", "farm/shed"]),
        ({"sites": ["home"]}, ["home/attic", "home/shed"]),
        ({"listed": ["home/attic", "farm/attic"]}, []),
    ],
)
def test_devices_get_the_site_that_the_inventory_gives_them(settings, devices):
    sent = ("attic/sensor/co/state", "1"), ("shed/sensor/co/state", "2")
    assert devices_of(*sent, **settings) == devices


def test_devices_get_the_names_that_the_inventory_gives_them():
    _, topic, payload, _ = SAMPLES["chirpstack"]
    sent = (topic, payload), ("air/aa01", {"name": "Hall", "co": 1})
    assert devices_of(*sent, listed=["plant/gas-7", "plant/Hall"]) == ["plant/gas-7", "plant/Hall"]


def test_what_the_settings_already_read_is_not_advised_again():
    sent = ("attic/sensor/co/state", "1"), ("zigbee2mqtt/hob", {"co": 2})
    assert devices_of(*sent, sources=[{"format": "esphome", "site": "home"}]) == ["default/hob"]


def test_a_gas_is_named_with_the_unit_that_its_device_gives():
    config = {"stat_t": "attic/sensor/co2/state", "unit_of_meas": "%"}
    _, readings = discover(
        ("homeassistant/sensor/attic/co2/config", config),
        ("attic/sensor/co2/state", "0.04"),
        ("air/hall", {"h2s": 3, "rh": 40, "unit": "ppb"}),
    )
    assert [values for *_, values in readings] == [{"co2_percent": 0.04}, {"h2s_ppb": 3, "rh": 40}]


def test_a_shelly_gas_detector_and_an_airgradient_need_no_mapping():
    text, readings = discover(
        ("shellies/gas-1/sensor/operation", "normal"),
        ("shellies/gas-1/sensor/concentration", "0"),
        ("shellies/gas-1/sensor/gas", "heavy"),
        ("airgradient/readings/aa0001", {"wifi": -60, "rco2": 11_500}),
    )
    assert "fields" not in text
    assert [values for *_, values in readings][2:] == [
        {"gas_alarm": 1, "gas_fault": 0},
        {"wifi": -60, "rco2": 11_500},
    ]
