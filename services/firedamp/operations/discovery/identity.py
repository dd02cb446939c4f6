"""Tells which sensor each JSON message is from, where one topic carries several."""

from collections import defaultdict
from collections.abc import Container, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from firedamp.domain.channels import role_of
from firedamp.domain.messages import Message
from firedamp.domain.text import plain_spelling, simplified
from firedamp.operations.discovery.guessing import Settings
from firedamp.payloads.values import PayloadError, load_json
from firedamp.payloads.vendors.reduced import flatten

_UNIQUE_EVERYWHERE = (
    *("mac", "macaddress", "deveui", "eui", "imei", "serial", "serialno", "serialnumber", "sn"),
    *("chipid", "devid", "uid"),
)
_MAY_NAME_A_SENSOR = (
    *_UNIQUE_EVERYWHERE,
    *("id", "sensorid", "deviceid", "nodeid", "device", "node"),
    *("sensor", "sensorname", "name", "detector", "detectorid", "head", "headid", "tag"),
    *("station", "stationid", "address", "addr", "slave", "slaveid", "unitid", "from", "sender"),
    *("source", "src", "location", "room", "channel", "ch"),
)
_SAYS_WHAT_IS_MEASURED = ("gas", "gastype", "species", "parameter", "unit", "units", "model")
_LAST_BUS_ADDRESS = 247
_UUID_LENGTH = 32


class _Reading(NamedTuple):
    topic: str
    fields: dict[str, Any]


def tell_sensors_apart(
    settings: Settings, messages: Sequence[Message], listed_names: Container[str]
) -> tuple[Settings, str | None]:
    """Settings under which no two sensors share a series, or the reason why there are none."""
    readings = _gas_readings(messages)
    if not readings:
        return settings, None
    if "device_field" not in settings and (path := _naming_field(readings, listed_names)):
        values = _values_by(readings, path, None).values()
        if path == "id" and "model" not in readings[0].fields and any(map(_counts_up, values)):
            return settings, (
                f"`{path}` may number the messages, or name several sensors. If it names them, "
                f'add device_field = "{path}"; a longer --duration may tell'
            )
        settings = _named_by(settings, path, readings)
    return settings, _mixture(readings, settings.get("device_field"))


def _gas_readings(messages: Sequence[Message]) -> list[_Reading]:
    readings = []
    for message in messages:
        with suppress(PayloadError):
            document = load_json(message.payload)
            for one in document if isinstance(document, list) else [document]:
                fields = flatten(one) if isinstance(one, dict) else {}
                if "value" in fields or any(role_of(path).watched for path in fields):
                    readings.append(_Reading(message.topic, fields))
    return readings


def _paths_named(readings: list[_Reading], names: Sequence[str]) -> list[str]:
    paths = {path: None for reading in readings for path in reading.fields}
    last_words = {path: simplified(path.rpartition(".")[2]) for path in paths}
    return [path for name in names for path, word in last_words.items() if word == name]


def _values_by(
    readings: list[_Reading], path: str, device_field: str | None
) -> dict[object, list[str | int]]:
    """A field's values in the order heard, for each device or, with none named, each topic."""
    values = defaultdict(list)
    for topic, fields in readings:
        if type(fields.get(path)) in {str, int}:
            values[fields.get(device_field or "", topic)].append(fields[path])
    return values


def _naming_field(readings: list[_Reading], listed_names: Container[str]) -> str | None:
    levels = {level for reading in readings for level in reading.topic.split("/")}
    topic_is_listed = any(plain_spelling(level) in listed_names for level in levels)
    for path in _paths_named(readings, _MAY_NAME_A_SENSOR):
        heard = _values_by(readings, path, None).values()
        is_in_a_list = any(step.isdecimal() for step in path.split("."))
        if is_in_a_list or sum(map(len, heard)) < len(readings):
            continue
        names = {plain_spelling(str(value)) for values in heard for value in values}
        # Radio receivers give each sensor's model and id, so one sensor may be the first of many.
        is_relayed = path == "id" and "model" in readings[0].fields
        is_listed = not topic_is_listed and any(name in listed_names for name in names)
        varies = any(len(set(values)) > 1 and not _numbers_messages(values) for values in heard)
        if varies or is_listed or (is_relayed and not names <= set(map(plain_spelling, levels))):
            return path
    return None


def _counts_up(values: list[Any]) -> bool:
    are_numbers = all(type(value) is int for value in values)
    return are_numbers and len(values) > 1 and all(b - a == 1 for a, b in pairwise(values))


def _numbers_messages(values: list[Any]) -> bool:
    if len(set(values)) < len(values):
        return False
    if _counts_up(values):
        return len(values) > 2 and values[-1] > _LAST_BUS_ADDRESS
    return all(len(str(value)) >= _UUID_LENGTH for value in values)


def _named_by(settings: Settings, path: str, readings: list[_Reading]) -> Settings:
    """Address 1 behind one gateway is not address 1 behind another, so each is then a site."""
    on_topics = [set(values) for values in _values_by(readings, path, None).values()]
    recurs = sum(map(len, on_topics)) > len(set().union(*on_topics))
    is_unique = simplified(path.rpartition(".")[2]) in _UNIQUE_EVERYWHERE
    is_unique |= path == "id" and "model" in readings[0].fields
    by_receiver = recurs and not is_unique and "{channel}" not in settings["topic"]
    topic = settings["topic"].replace("{device}", "{site}" if by_receiver else "+")
    kept = {key: value for key, value in settings.items() if key != "device"}
    return kept | {"topic": topic, "device_field": path}


def _mixture(readings: list[_Reading], device_field: str | None) -> str | None:
    for path in _paths_named(readings, (*_SAYS_WHAT_IS_MEASURED, *_MAY_NAME_A_SENSOR, "type")):
        for values in _values_by(readings, path, device_field).values():
            if len(set(values)) > 1 and _tells_readings_apart(path, values):
                shown = ", ".join(sorted(map(str, set(values)))[:4])
                return (
                    f"`{path}` changes from one message to the next ({shown}), so several "
                    "sensors or gases would be stored as one. Give each a topic of its own"
                )
    return None


def _tells_readings_apart(path: str, values: list[Any]) -> bool:
    name = simplified(path.rpartition(".")[2])
    # `gas` is often a reading or a verdict, and `type` is often the kind of a message.
    if name in {"gas", "type"}:
        return sum(role_of(str(value)).watched for value in set(values)) > 1
    if name == "id":
        return len(set(values)) < len(values)
    return "." not in path or name not in {"channel", "ch"}  # A radio hops between its channels.
