"""Alarms as Home Assistant's MQTT discovery describes them: a binary sensor for each kind."""

import hashlib
import re
from collections.abc import Iterator, Mapping

import orjson

from firedamp_schemas import topics
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.names import DeviceKey

Retained = tuple[str, bytes]
"""A topic, and the payload to retain on it."""

_ENTITIES = {
    Kind.LEAK: ("Gas leak", "gas"),
    Kind.LIMIT: ("Gas limit", "safety"),
    Kind.DRIFT: ("Sensor drift", "problem"),
    Kind.FAULT: ("Sensor fault", "problem"),
}


def announce(
    key: DeviceKey, name: str | None, latest: Mapping[Kind, AlarmEvent], instance: str
) -> Iterator[Retained]:
    """All of a device's entities, so that automations can be written before its first alarm.

    `instance` is the stream service that vouches for their states.
    """
    for kind in Kind:
        yield from _entity(key, kind, name, latest.get(kind), instance)


def withdraw(key: DeviceKey) -> list[Retained]:
    """The messages that remove a device's entities."""
    return [(f"{_topic(key, kind)}/{leaf}", b"") for kind in Kind for leaf in ("config", "state")]


def _node_id(key: DeviceKey) -> str:
    """Home Assistant's ids allow few characters, so a digest keeps `a b` apart from `a_b`."""
    digest = hashlib.sha256(str(key).encode()).hexdigest()[:8]
    return f"firedamp_{re.sub(r'[^A-Za-z0-9_-]', '_', str(key))}_{digest}"


def _topic(key: DeviceKey, kind: Kind) -> str:
    return f"homeassistant/binary_sensor/{_node_id(key)}/{kind}"


def _entity(
    key: DeviceKey, kind: Kind, name: str | None, event: AlarmEvent | None, instance: str
) -> list[Retained]:
    label, device_class = _ENTITIES[kind]
    topic, node_id = _topic(key, kind), _node_id(key)
    config = {
        "name": label,
        "unique_id": f"{node_id}_{kind}",
        "device_class": device_class,
        "state_topic": f"{topic}/state",
        "value_template": "{{ value_json.state }}",
        "json_attributes_topic": f"{topic}/state",
        # The service's last will empties its health topic.
        "availability_topic": topics.health(instance),
        "availability_template": "{{ 'online' if value else 'offline' }}",
        "qos": 1,
        "device": {"identifiers": [node_id], "name": name or str(key), "manufacturer": "Firedamp"},
    }
    state: dict[str, object] = {"state": "ON" if event and event.annunciated else "OFF"}
    if event:
        state |= event.model_dump(
            mode="json", include={"id", "time", "severity", "summary", "acknowledged"}
        )
        state["suppressed"] = event.suppressed
    return [(f"{topic}/config", orjson.dumps(config)), (f"{topic}/state", orjson.dumps(state))]
