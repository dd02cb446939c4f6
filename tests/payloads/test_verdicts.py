"""A device's own words for gas and for a fault."""

import pytest

from firedamp.domain.channels import Role, role_of
from firedamp.state.database import Database
from firedamp.state.decoder_memory import StoredDecoderMemory
from support.decoding import NOW, decoder, message, reasons_of, rows_of

SHELLY = {"format": "number", "topic": "shellies/{device}/sensor/{channel}"}
ZIGBEE = {"format": "zigbee2mqtt"}


def values_of(decoded):
    assert reasons_of(decoded) == []
    return [values for _, _, values in rows_of(decoded.batches)]


def reports_of(decoded):
    return [
        {name: value for name, value in row.items() if role_of(name) in {Role.VERDICT, Role.FAULT}}
        for row in values_of(decoded)
    ]


@pytest.mark.parametrize(
    ("payload", "reports"),
    [
        ({"gas": True, "linkquality": 90}, {"gas_alarm": 1}),
        ({"gas": False, "gas_value": 0}, {"gas_alarm": 0}),
        ({"carbon_monoxide": True, "co": 80}, {"carbon_monoxide_alarm": 1}),
        ({"gas": 350}, {}),
        ({"gas": "350"}, {}),
        ({"gas": None, "co": 1}, {}),
        ({"gas": "CH4", "ppm": 3}, {}),
        ({"co": 1, "fault_alarm": True, "alarm_switch": True}, {"fault_alarm": 1}),
        ({"co": 1, "fault": "none"}, {"fault": 0}),
        ({"co": 1, "fault": "sensor_open"}, {"fault": 1}),
        ({"co": 1, "self_test_result": "failure"}, {"self_test_result_fault": 1}),
        ({"co": 1, "self_test": True, "no_gas": True, "state": "ON"}, {}),
        ({"gas_ok": True}, {"gas_ok_alarm": 0}),
        ({"gas_ok": False}, {"gas_ok_alarm": 1}),
        ({"gas_normal": "no", "co_safe": False}, {"gas_normal_alarm": 1, "co_safe_alarm": 1}),
        ({"co": 1, "gas_valve_ok": False, "battery_ok": False, "gas_detector_ok": False}, {}),
        ({"co": 1, "co_state": "alarm"}, {"co_state_alarm": 1, "co_state_fault": 0}),
        ({"gas_status": "abnormal"}, {"gas_status": 1, "gas_status_fault": 0}),
        ({"co": 1, "alarm": True}, {"alarm_gas_alarm": 1}),
        ({"co": 1, "status": "Sensor error"}, {"status_fault": 1}),
        ({"co": 1, "status": "DANGER"}, {"status_gas_alarm": 1, "status_fault": 0}),
        ({"co_alarm": "active"}, {"co_alarm": 1, "co_alarm_fault": 0}),
        ({"gas_alarm": "Evacuate"}, {"gas_alarm": 1, "gas_alarm_fault": 0}),
        ({"gas_alarm": "Gefahr", "co": 1}, {"gas_alarm_fault": 1}),
        ({"gas_alarm": "preheat", "co": 1, "status": "active"}, {}),
        ({"ch4_lel": "OVER", "rh": 40}, {"ch4_lel_fault": 1}),
        ({"ch4_lel": "Over range", "rh": 40}, {"ch4_lel_fault": 1}),
        ({"co2": 900, "air_quality": "moderate", "battery_state": "high"}, {}),
        ({"contact": True, "alarm": True, "state": "error"}, {}),
    ],
)
def test_flags_and_words_in_json(payload, reports):
    assert reports_of(decoder(ZIGBEE).decode([message(payload, "zigbee2mqtt/a")])) == [reports]


def test_a_shelly_gas_detectors_words():
    sent = "operation normal", "gas none", "self_test not_completed", "gas test", "gas mild"
    sent += "operation fault", "gas heavy"
    decoded = decoder(SHELLY).decode(
        [message(word, f"shellies/a/sensor/{field}") for field, word in map(str.split, sent)]
    )
    assert values_of(decoded) == [
        {"operation_fault": 0},
        {"gas_alarm": 0, "gas_fault": 0},
        {"gas_alarm": 0.5, "gas_fault": 0},
        {"operation_fault": 1},
        {"gas_alarm": 1, "gas_fault": 0},
    ]


def test_a_word_that_is_not_known_is_rejected_until_the_settings_give_it_a_number():
    sent = [message("Gefahr", "shellies/a/sensor/gas")]
    assert "'Gefahr' is not a number" in reasons_of(decoder(SHELLY).decode(sent))[0]
    fields = {"gas": {"channel": "gas_alarm", "words": {"gefahr": 1, "gut": 0}}}
    assert values_of(decoder(SHELLY | {"fields": fields}).decode(sent)) == [{"gas_alarm": 1}]


def test_a_fault_in_place_of_a_reading_ends_with_the_next_number():
    sent = [message({"h2s_ppm": value}, "zigbee2mqtt/a") for value in ("device error", 2, 3)]
    assert values_of(decoder(ZIGBEE).decode(sent)) == [
        {"h2s_ppm_fault": 1},
        {"h2s_ppm": 2, "h2s_ppm_fault": 0},
        {"h2s_ppm": 3},
    ]


def test_such_a_fault_ends_though_the_service_restarted_meanwhile(tmp_path):
    def after_a_restart(value):
        memory = StoredDecoderMemory(Database(tmp_path / "stream.db"))
        with memory.transaction():
            sent = message({"h2s_ppm": value}, "zigbee2mqtt/a")
            return values_of(decoder(ZIGBEE, memory=memory).decode([sent]))

    assert list(map(after_a_restart, ("error", 2, 3))) == [
        [{"h2s_ppm_fault": 1}],
        [{"h2s_ppm": 2, "h2s_ppm_fault": 0}],
        [{"h2s_ppm": 3}],
    ]


def test_a_namesake_at_another_site_does_not_take_the_end_of_a_fault():
    sent = [("a", "error"), ("b", 1), ("a", 2)]
    decoded = decoder({"format": "json", "topic": "{site}/{device}"}).decode(
        [message({"h2s_ppm": value}, f"{site}/head") for site, value in sent]
    )
    assert values_of(decoded)[1:] == [{"h2s_ppm": 1}, {"h2s_ppm": 2, "h2s_ppm_fault": 0}]


def test_a_reading_does_not_end_a_fault_that_the_device_reports_by_its_own_flag():
    sent = [message({"co_fault": "ON"}, "zigbee2mqtt/a"), message({"co": 1}, "zigbee2mqtt/a")]
    assert values_of(decoder(ZIGBEE).decode(sent)) == [{"co_fault": 1}, {"co": 1}]


def test_a_flag_that_the_settings_turn_round():
    source = SHELLY | {"fields": {"gas": {"scale": -1, "offset": 1}}}
    decoded = decoder(source).decode([message("OFF", "shellies/a/sensor/gas")])
    assert values_of(decoded) == [{"gas": 1, "gas_alarm": 1}]


def test_of_esphomes_binary_sensors_only_those_for_gas_and_faults_are_taken():
    sent = [message("ON", f"attic/binary_sensor/{name}/state") for name in ("door", "gas", "fault")]
    decoded = decoder({"format": "esphome"}).decode(sent)
    assert values_of(decoded) == [{"gas_alarm": 1}, {"fault": 1}]


@pytest.mark.parametrize(
    "payload",
    [{"values": {"gas": True}}, {"channels": ["gas"], "rows": [[NOW, True]]}],
)
def test_a_flag_in_firedamps_own_format(payload):
    assert values_of(decoder().decode([message(payload)])) == [{"gas": 1, "gas_alarm": 1}]


def test_of_a_retained_message_only_a_verdict_of_gas_counts():
    sent = [{"gas": False, "gas_value": 0}, {"gas": True, "gas_value": 30}]
    decoded = decoder(ZIGBEE).decode([message(one, "zigbee2mqtt/a", retained=True) for one in sent])
    assert rows_of(decoded.batches) == [("default/a", NOW, {"gas_alarm": 1})]
