"""Reads what stream has left at the broker, and says how far that can be trusted."""

import time
from collections.abc import Mapping
from typing import Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from firedamp.bus.address import Broker
from firedamp.bus.requests import read_retained
from firedamp.domain.errors import first_problem
from firedamp.domain.time import now_ms
from firedamp_schemas import topics
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.health import Health
from firedamp_schemas.names import SERVICES_SITE
from firedamp_schemas.times import MINUTE_MS

Model = TypeVar("Model", bound=BaseModel)

_PATIENCE_S = 10
_HEARTBEAT_MISSED_MS = MINUTE_MS


class Retained(NamedTuple, Generic[Model]):
    messages: list[Model]
    unreadable: dict[str, str]
    """The reason for each topic that was left out."""
    last_heard_ms: int | None
    """When any stream last reported."""
    is_running: bool
    is_behind: bool
    """A running stream has yet to publish all that it knows."""


def ask_broker(broker: Broker, model: type[Model], topic: str) -> Retained[Model]:
    """Wait a little for a stream that has only just started."""
    deadline = time.monotonic() + _PATIENCE_S
    while (found := _ask_once(broker, model, topic)).is_behind and time.monotonic() < deadline:
        pass
    return found


def _ask_once(broker: Broker, model: type[Model], topic: str) -> Retained[Model]:
    def looks_whole(payloads: Mapping[str, bytes]) -> bool:
        """Only of alarms does stream say how many there are."""
        found = _interpret(model, payloads) if model is AlarmEvent else None
        return found is not None and found.is_running and not found.is_behind

    return _interpret(model, read_retained(broker, [topic, topics.health(topics.ANY)], looks_whole))


def _interpret(model: type[Model], retained: Mapping[str, bytes]) -> Retained[Model]:
    payloads = {name: payload for name, payload in retained.items() if payload}
    heartbeats = {name: payloads.pop(name) for name in list(payloads) if _is_health(name)}
    unreadable: dict[str, str] = {}
    streams = [one for one in _parsed(Health, heartbeats, unreadable) if one.service == "stream"]
    running = [one for one in streams if now_ms() - one.time <= _HEARTBEAT_MISSED_MS]
    return Retained(
        _parsed(model, payloads, unreadable),
        unreadable,
        last_heard_ms=max((one.time for one in streams), default=None),
        is_running=bool(running),
        is_behind=any(
            one.alarm_topics is None or (model is AlarmEvent and one.undelivered(payloads))
            for one in running
        ),
    )


def _is_health(topic: str) -> bool:
    return topic.startswith(f"{topics.ROOT}/{SERVICES_SITE}/") and topic.endswith("/health")


def _parsed(
    model: type[Model], payloads: Mapping[str, bytes], unreadable: dict[str, str]
) -> list[Model]:
    messages = []
    for topic, payload in payloads.items():
        try:
            messages.append(model.model_validate_json(payload))
        except ValidationError as error:
            unreadable[topic] = first_problem(error)
    return messages
