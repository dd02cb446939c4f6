import json
import re

import jinja2
import pytest

from firedamp.notices import home_assistant
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.names import DeviceKey
from support.decoding import BOILER, NOW

LEAK = AlarmEvent(
    id="a1",
    time=NOW,
    site="plant",
    device="boiler",
    kind="leak",
    event="raised",
    active=True,
    acknowledged=False,
    severity="high",
    summary="ch4_ppm is 14.2",
    evidence={},
    name="Boiler {{ 1 }}",
)


def entities(messages):
    """Each entity's configuration, and its state as Home Assistant would render it."""
    retained = dict(messages)
    for topic, payload in retained.items():
        if topic.endswith("/config"):
            assert re.fullmatch(
                r"homeassistant/binary_sensor/[\w-]+/[\w-]+/config", topic, re.ASCII
            )
            config = json.loads(payload)
            state = json.loads(retained[config["state_topic"]])
            yield config, jinja2.Template(config["value_template"]).render(value_json=state)


def leak_entity(event):
    return next(
        entities(list(home_assistant.announce(BOILER, event.name, {Kind.LEAK: event}, "stream")))
    )


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "ON"),
        ({"acknowledged": True}, "ON"),
        ({"active": False}, "OFF"),
        ({"active": False, "latched": True}, "ON"),
        ({"shelved_until": NOW + 1}, "OFF"),
    ],
)
def test_the_state_follows_the_alarm(change, expected):
    config, state = leak_entity(LEAK.model_copy(update=change))
    assert (config["device_class"], config["device"]["name"], state) == ("gas", LEAK.name, expected)


def test_an_entity_is_unavailable_once_the_stream_services_will_has_fired():
    config, _ = leak_entity(LEAK)
    template = jinja2.Template(config["availability_template"])
    assert config["availability_topic"] == "firedamp/_services/stream/health"
    assert [template.render(value=value) for value in ("{}", "")] == ["online", "offline"]


def test_a_device_is_announced_before_it_alarms_and_can_be_withdrawn():
    messages = list(home_assistant.announce(BOILER, None, {Kind.LEAK: LEAK}, "stream"))
    assert [state for _, state in entities(messages)] == ["ON", "OFF", "OFF", "OFF"]
    assert dict(home_assistant.withdraw(BOILER)) == dict.fromkeys(dict(messages), b"")


def test_names_that_look_alike_get_entities_of_their_own():
    keys = [
        DeviceKey("a", "b c"),
        DeviceKey("a", "b_c"),
        DeviceKey("a_b", "c"),
        DeviceKey("a", "锅炉"),
    ]
    messages = [one for key in keys for one in home_assistant.announce(key, None, {}, "stream")]
    assert len({config["unique_id"] for config, _ in entities(messages)}) == 16
