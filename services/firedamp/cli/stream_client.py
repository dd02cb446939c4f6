"""How `firedamp alarms` and `firedamp device` ask the stream service, and read what it retains."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import typer
from pydantic import BaseModel, ValidationError

from firedamp.bus.address import Broker
from firedamp.bus.requests import read_retained, send_command
from firedamp.cli.terminal import moment
from firedamp.domain.errors import FiredampError, first_problem
from firedamp.domain.text import printable
from firedamp.settings import load_settings
from firedamp_schemas import topics
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.commands import Command
from firedamp_schemas.health import Health
from firedamp_schemas.names import SERVICES_SITE, DeviceKey, check_name

Model = TypeVar("Model", bound=BaseModel)

_PATIENCE_S = 10
_CLOCK_TOLERANCE_S = 60
_HEARTBEAT_MISSED_S = 60


def parse_key(text: str) -> DeviceKey:
    """Read `SITE/DEVICE`. The stand-ins that begin with an underscore have alarms too."""
    site, slash, device = text.partition("/")
    try:
        if not slash:
            raise ValueError(f"expected SITE/DEVICE, not {text!r}")
        check_name(site.removeprefix("_"))
        check_name(device.removeprefix("_"))
    except ValueError as error:
        raise FiredampError(str(error)) from error
    return DeviceKey(site, device)


@dataclass(frozen=True)
class Operator:
    name: str
    broker: Broker

    def order(self, device: str, **fields: Any) -> None:
        """Send a command to the stream service, and print its answer or fail with its refusal."""
        key = parse_key(device)
        expires = round(1000 * (time.time() + _PATIENCE_S + _CLOCK_TOLERANCE_S))
        try:
            command = Command(id=uuid4().hex, author=self.name, expires=expires, **fields)
        except ValidationError as error:
            raise FiredampError(first_problem(error)) from error
        result = send_command(self.broker, key, command, _PATIENCE_S)
        if not result.ok:
            raise FiredampError(result.message)
        typer.echo(printable(result.message))


def retained(
    model: type[Model], topic: str, broker: str | None, config: Path | None
) -> list[Model]:
    """What the stream service last published. It fails if that could pass for an all-clear."""
    address = load_settings(config, broker=broker).broker_address()
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        payloads = read_retained(address, [topic, topics.health(topics.ANY)])
        heartbeats = {name: payloads.pop(name) for name in list(payloads) if _is_health(name)}
        streams = [one for one in _parsed(Health, heartbeats) if one.service == "stream"]
        running = [one for one in streams if time.time() - one.time / 1000 <= _HEARTBEAT_MISSED_S]
        behind = any(
            one.alarm_topics is None or (model is AlarmEvent and one.undelivered(payloads))
            for one in running
        )
        if not behind or time.monotonic() > deadline:
            break
    found = list(_parsed(model, payloads))
    if behind or not running:
        newest_ms = max((one.time for one in streams), default=0)
        problem = f"last reported at {moment(newest_ms)}" if newest_ms else "has never reported"
        problem = "has yet to list all that it knows" if behind else problem
        if not found:
            raise FiredampError(f"nothing is known: `stream` {problem} on {address.url}")
        typer.echo(f"This may be out of date: `stream` {problem}.", err=True)
    return found


def _is_health(topic: str) -> bool:
    return topic.startswith(f"{topics.ROOT}/{SERVICES_SITE}/") and topic.endswith("/health")


def _parsed(model: type[Model], payloads: dict[str, bytes]) -> Iterator[Model]:
    for topic, payload in payloads.items():
        try:
            yield model.model_validate_json(payload)
        except ValidationError as error:
            typer.echo(printable(f"Skipped {topic}: {first_problem(error)}"), err=True)
