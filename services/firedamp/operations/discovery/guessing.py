"""Guesses, from one message, the source that would read it."""

import re
from typing import Any

from firedamp.domain.channels import Role, role_of
from firedamp.domain.messages import Message
from firedamp.domain.text import simplified
from firedamp.domain.verdicts import own_reports
from firedamp.payloads.clock import EARLIEST_MS, claimed_time
from firedamp.payloads.patterns import TopicPattern
from firedamp.payloads.sources import USUAL_LAYOUTS, Format, Source
from firedamp.payloads.values import PayloadError, load_json
from firedamp.payloads.vendors.reduced import flatten

_USUAL_TOPICS = {
    name: TopicPattern(layout.topic) for name, layout in USUAL_LAYOUTS.items() if layout.topic
}
_SAYS_NOTHING = re.compile(
    r"(?i)|state|status|value|values|data|json|senml|telemetry|tele|readings?|sensors?|up|events?"
)
_TASMOTA_COMMANDS = re.compile(r"(?:tele|stat|cmnd|tasmota)/")
_TIME_FIELDS = {"time", "timestamp", "ts", "epoch", "datetime"}
_DEVICE_FIELDS = {"device", "deviceid", "devicename", "sensorid", "nodeid", "node"}

Settings = dict[str, Any]


def guess_source(message: Message) -> Settings | None:
    """Guess a source, or None if the message holds no reading.

    Messages of one family give equal settings.
    """
    for name, pattern in _USUAL_TOPICS.items():
        if pattern.match(message.topic) is not None:
            return {"format": name.value}
    try:
        settings = _guess_by_payload(message)
        Source(**settings)
    except ValueError:
        return None
    return settings


def _guess_by_payload(message: Message) -> Settings:
    levels, word = message.topic.split("/"), message.payload[:50].decode(errors="replace").strip()
    names_a_field = not _SAYS_NOTHING.fullmatch(levels[-1])
    is_verdict = names_a_field and word.isalpha() and own_reports(levels[-1], word, beside_gas=True)
    document = None if is_verdict else load_json(message.payload)
    if "SENSOR" in levels and isinstance(document, dict) and "Time" in document:
        return {"format": Format.TASMOTA.value} | _name_levels(levels, has_channel=False)
    if _TASMOTA_COMMANDS.match(message.topic) and levels[-1].isupper():
        raise PayloadError("it is about the device, not its sensors")
    if document is None or isinstance(document, int | float):
        is_esphome = levels[-3:-2] == ["sensor"] and levels[-1] == "state"
        name = Format.ESPHOME if is_esphome else Format.NUMBER
        return {"format": name.value} | _name_levels(levels, has_channel=True)

    first = document[0] if isinstance(document, list) and document else document
    if not isinstance(first, dict):
        raise PayloadError("it holds no number")
    if first is not document and first.keys() & {"bn", "n"}:
        if first.get("bn"):
            return {"format": Format.SENML.value, "topic": _any_device(levels)}
        return {"format": Format.SENML.value} | _name_levels(levels, has_channel=False)
    return {"format": Format.JSON.value} | _guess_json(levels, flatten(first))


def _guess_json(levels: list[str], fields: dict[str, Any]) -> Settings:
    settings: Settings = {}
    for path, value in fields.items():
        name = simplified(path.rpartition(".")[2])
        is_in_a_list = any(step.isdecimal() for step in path.split("."))
        if name in _DEVICE_FIELDS and isinstance(value, str | int) and not is_in_a_list:
            settings.setdefault("device_field", path)
        elif name in _TIME_FIELDS and _is_time(value):
            settings.setdefault("time_field", path)
    if "time" in fields:
        # If `time` was not chosen above, it is an uptime or a time of day, so use the arrival time.
        settings.setdefault("time_field", "")
    if "device_field" in settings:
        return {"topic": _any_device(levels)} | settings
    has_channel = "value" in fields and role_of(levels[-1]) is not Role.UNWATCHED
    return _name_levels(levels, has_channel=has_channel) | settings


def _is_time(value: object) -> bool:
    try:
        claimed = claimed_time(value)
    except PayloadError:
        return False
    return claimed >= EARLIEST_MS or (isinstance(value, str) and ":" in value)


def _telling_levels(levels: list[str]) -> list[int]:
    return [place for place, level in enumerate(levels) if not _SAYS_NOTHING.fullmatch(level)]


def _name_levels(levels: list[str], *, has_channel: bool) -> Settings:
    """The last level that says something is the channel or the device."""
    pattern, telling = list(levels), _telling_levels(levels)
    if has_channel and telling:
        pattern[telling.pop()] = "{channel}"
    if not telling or len(levels) == 1:
        return {"topic": "/".join(pattern if len(levels) > 1 else levels), "device": "sensor"}
    pattern[telling[-1]] = "{device}"
    return {"topic": "/".join(pattern)}


def _any_device(levels: list[str]) -> str:
    """For payloads that name their device, which the topic may do too."""
    pattern = list(levels)
    for place in _telling_levels(levels)[-1:]:
        pattern[place] = "+" if place else levels[place]
    return "/".join(pattern)
