"""How `firedamp alarms` and `firedamp device` ask the stream service, and read what it retains."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import typer
from pydantic import ValidationError

from firedamp.bus.address import Broker
from firedamp.bus.requests import send_command
from firedamp.cli.terminal import moment
from firedamp.domain.errors import FiredampError, first_problem
from firedamp.domain.text import printable
from firedamp.operations.retained import Model, ask_broker
from firedamp.settings import load_settings
from firedamp_schemas import topics
from firedamp_schemas.commands import Command
from firedamp_schemas.names import DeviceKey, check_name
from firedamp_schemas.state import DeviceState

_PATIENCE_S = 10
_CLOCK_TOLERANCE_S = 60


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
    found = ask_broker(address, model, topic)
    for name, reason in found.unreadable.items():
        typer.echo(printable(f"Skipped {name}: {reason}"), err=True)
    if found.is_behind or not found.is_running:
        heard_ms = found.last_heard_ms
        problem = f"last reported at {moment(heard_ms)}" if heard_ms else "has never reported"
        problem = "has yet to list all that it knows" if found.is_behind else problem
        if not found.messages:
            raise FiredampError(f"nothing is known: `stream` {problem} on {address.url}")
        typer.echo(f"This may be out of date: `stream` {problem}.", err=True)
    return found.messages


def device_states(broker: str | None, config: Path | None) -> list[DeviceState]:
    return retained(DeviceState, topics.state(topics.ANY_DEVICE), broker, config)
