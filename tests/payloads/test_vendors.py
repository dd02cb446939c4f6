"""Other vendors' devices."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub
from pydantic import ValidationError

from firedamp.domain.channels import Role, role_of
from firedamp.payloads.patterns import without_overlap
from firedamp.payloads.sources import Source
from firedamp_schemas.names import DeviceKey
from support.decoding import NOW, decoder, message, reasons_of, rows_of, times_of
from support.vendor_samples import SAMPLES

ESPHOME, TASMOTA, ZIGBEE = ({"format": name} for name in ("esphome", "tasmota", "zigbee2mqtt"))
JSON = {"format": "json", "topic": "x/{device}"}
SENML = {"format": "senml", "topic": "x/+"}


def read(source, *sent, topic="x/a"):
    return decoder(source).decode([message(payload, topic) for payload in sent])


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_beside_all_the_others(name):
    _, topic, payload, expected = SAMPLES[name]
    one = decoder(*(sample[0] for sample in SAMPLES.values()))
    assert sum(topic_matches_sub(topic_filter, topic) for topic_filter in one.filters) == 1
    decoded = one.decode([message(payload, topic)])
    assert (rows_of(decoded.batches), decoded.rejected) == ([expected], [])
    assert not any(decoded.clocks.values())


def test_an_esphome_nodes_topics_make_one_device():
    fields = {"outside": {"channel": "temperature", "fahrenheit": True}}
    decoded = decoder(ESPHOME | {"site": "home", "fields": fields}).decode(
        [
            message("900", "attic/sensor/co2/state", retained=True),
            message("450", "attic/sensor/co2/state"),
            message("212", "attic/sensor/outside/state"),
            message("2026.12.1 Dec 3", "attic/sensor/esphome_version/state"),
            message("offline", "attic/status"),
            message("online", "homeassistant/status"),
        ]
    )
    assert rows_of(decoded.batches) == [
        ("home/attic", NOW, {"co2": 450}),
        ("home/attic", NOW + 1, {"temperature": 100}),
    ]
    assert decoded.presence == [(DeviceKey("home", "attic"), False)]
    assert (decoded.rejected, decoded.skipped) == ([], 3)


@pytest.mark.parametrize("state", ["nan", "None", "NaN", "inf", "unavailable"])
def test_esphomes_failed_reads_are_neither_stored_nor_rejected(state):
    decoded = read(ESPHOME, state, "2", topic="attic/sensor/ch4/state")
    assert [values for _, _, values in rows_of(decoded.batches)] == [{"ch4": 2}]
    assert decoded.rejected == []


def test_nan_in_a_vendors_json_drops_only_that_channel():
    decoded = read(JSON, '{"co2": nan, "ch4": 2, "note": "nan"}')
    assert rows_of(decoded.batches) == [("default/a", NOW, {"ch4": 2})]


@pytest.mark.parametrize(
    ("sent", "zone", "expected", "has_fault"),
    [
        ({"Time": "1970-01-01T00:00:09"}, None, NOW, False),
        ({"Time": "1970-01-01T00:00:09"}, "Europe/Paris", NOW, True),
        ({"Time": "2027-01-02T12:39:58"}, "Europe/Paris", NOW - 2000, False),
        ({"Time": "2027-01-02T12:39:58+01:00"}, None, NOW - 2000, False),
        ({"Time": "2027-01-02T03:00:00", "Epoch": NOW // 1000 - 2}, None, NOW - 2000, False),
        ({"Time": NOW // 1000 - 2}, None, NOW - 2000, False),
    ],
)
def test_tasmotas_times(sent, zone, expected, has_fault):
    decoded = read(TASMOTA | {"timezone": zone}, sent | {"ch4": 2}, topic="tele/a/SENSOR")
    assert rows_of(decoded.batches) == [("default/a", expected, {"ch4": 2})]
    assert any(decoded.clocks.values()) == has_fault


def test_tasmotas_bme680_gas_is_a_resistance():
    assert role_of("BME680.GasResistance_kOhm") is Role.RESISTANCE


def test_zigbee2mqtts_other_traffic_is_passed_over():
    decoded = decoder(ZIGBEE | {"devices": ["hall-gas"]}).decode(
        [
            message({"gas": True}, "zigbee2mqtt/hall/gas"),
            message({"state": "offline"}, "zigbee2mqtt/hall/gas/availability"),
            message({"gas": False}, "zigbee2mqtt/hall/gas/set"),
            message([{"ieee": 1}], "zigbee2mqtt/bridge/devices"),
            message({"brightness": 9}, "zigbee2mqtt/lamp"),
        ]
    )
    assert rows_of(decoded.batches) == [("default/hall-gas", NOW, {"gas": 1, "gas_alarm": 1})]
    assert decoded.presence == [(DeviceKey("default", "hall-gas"), False)]
    assert (decoded.rejected, decoded.skipped) == ([], 3)


def test_an_uplink_needs_its_formatter_unless_it_is_empty():
    uplinks = {"uplink_message": {"frm_payload": "AZw="}}, {"uplink_message": {}}
    decoded = read({"format": "things-stack"}, *uplinks, topic="v3/a/devices/b/up")
    assert reasons_of(decoded) == ["the uplink is not decoded; give the device a payload formatter"]


def test_a_field_can_name_the_device_in_place_of_the_topic():
    source, topic, payload, _ = SAMPLES["chirpstack"]
    decoded = read(source | {"device_field": "deviceInfo.deviceName"}, payload, topic=topic)
    assert rows_of(decoded.batches)[0][0] == "default/gas-7"


def test_senmls_base_fields_carry_forward_and_small_times_are_relative():
    pack = [
        {"bn": "a/", "bu": "Ohm", "bv": 1000, "n": "tgs", "v": 5},
        {"n": "tgs", "v": 7, "t": -5, "future": 1},
        {"bn": "b", "bv": 0, "u": "K", "v": 273.15},
        {"n": "label", "vs": "text"},
        {"n": "gas", "u": "/", "vb": True},
    ]
    assert rows_of(read(SENML, pack).batches) == [
        ("default/a", NOW - 5000, {"tgs_ohm": 1007}),
        ("default/a", NOW, {"tgs_ohm": 1005}),
        ("default/b", NOW, {"temperature": 0, "gas": 1}),
    ]
    assert decoder(SENML).decode([message(pack, "x/a", retained=True)]).batches == []


@pytest.mark.parametrize(
    ("source", "payload", "reason"),
    [
        (SENML, [{"bn": "a", "v": 1, "must_": 1}], "must be understood"),
        (SENML, [{"bn": "a", "v": 1, "bver": 11}], "newer than 10"),
        (SENML, [{"n": "ch4", "v": 1}], "`bn` does not name a device"),
        (SENML, [{"bn": "a", "v": "1"}], "cannot be '1'"),
        (JSON, {"status": "ok"}, "no field that holds a number"),
        (JSON, {"ch4": "12 ppm", "rh": 4}, "field 'ch4': '12 ppm' is not a number"),
        (JSON, "4.5", "number format"),
        (JSON | {"values_field": "data"}, {"ch4": 1}, "no object in `data`"),
        (JSON | {"fields": {"v": "ch4"}, "only_listed": True}, {"w": 1}, "no listed field"),
        ({"format": "number", "topic": "x/{device}"}, "high", "'high' is not a number"),
    ],
)
def test_a_wrong_mapping_or_payload_names_its_cause(source, payload, reason):
    assert reason in reasons_of(read(source, payload))[0]


def test_field_mapping():
    source = {
        "format": "json",
        "topic": "{site}/uplink",
        "device_field": "node",
        "values_field": "data",
        "fields": {"adc.0": {"channel": "ch4_lel", "scale": 6.25, "offset": -25}, "t": "temp"},
        "only_listed": True,
    }
    payload = [
        {"node": 7, "time": (NOW - 1000) * 1_000_000, "data": {"adc": [12, 1], "t": 20}},
        {"node": 7, "time": NOW * 1000, "data": {"adc": [4]}},
    ]
    assert rows_of(read(source, payload, topic="works/uplink").batches) == [
        ("works/7", NOW - 1000, {"ch4_lel": 50, "temp": 20}),
        ("works/7", NOW, {"ch4_lel": 0}),
    ]


def test_a_list_from_an_unset_clock_keeps_its_spacing():
    decoded = read(JSON, [{"time": 5000, "ch4": 1}, {"time": 7000, "ch4": 2}])
    assert times_of(decoded) == [NOW - 2000, NOW]


def test_a_source_never_reads_firedamps_own_topics():
    source = {"format": "json", "topic": "#", "device": "any"}
    assert read(source, {"active": True}, topic="firedamp/a/b/alarms/leak").batches == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"format": "json"}, "needs a `topic`"),
        ({"format": "number", "topic": "a/b"}, "name the device"),
        ({"format": "json", "topic": "a/{node}"}, "must be plain text"),
        ({"format": "json", "topic": "#/{device}"}, "goes on after"),
        ({"format": "json", "topic": "{device}/{device}"}, "twice"),
        (TASMOTA | {"timezone": "Mars/Olympus"}, "timezone"),
        (TASMOTA | {"only_listed": True}, "drop every reading"),
    ],
)
def test_a_source_that_cannot_work_is_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        Source(**settings)


def test_common_sources_do_not_widen_into_all_of_the_brokers_traffic():
    assert set(decoder(ESPHOME, ZIGBEE).filters[2:]) == {
        "+/sensor/+/state",
        "+/binary_sensor/+/state",
        "+/status",
        "zigbee2mqtt/#",
    }


def levels(choices):
    return st.lists(st.sampled_from(choices), min_size=1, max_size=3).map(
        lambda rest: "/".join(["r", *rest])
    )


@given(
    st.lists(levels("ab+") | levels("ab+").map(lambda text: f"{text}/#"), max_size=5), levels("abc")
)
def test_merged_filters_match_a_wanted_topic_exactly_once(filters, topic):
    matches = sum(topic_matches_sub(one, topic) for one in without_overlap(filters))
    assert matches <= 1
    assert matches or not any(topic_matches_sub(one, topic) for one in filters)
