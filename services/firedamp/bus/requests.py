"""Short conversations with the broker, for commands and pages."""

import time
from collections.abc import Callable, Mapping, Sequence

from firedamp.bus.address import Broker
from firedamp.bus.session import Session
from firedamp.domain.errors import FiredampError
from firedamp_schemas import topics
from firedamp_schemas.commands import Command, CommandResult
from firedamp_schemas.names import DeviceKey

_QUIET_S, _SHORTEST_QUIET_S = 0.5, 0.05


def read_retained(
    broker: Broker,
    filters: Sequence[str],
    looks_whole: Callable[[Mapping[str, bytes]], bool] = lambda _: False,
) -> dict[str, bytes]:
    """Each matching topic's retained payload.

    MQTT marks no last one, so this waits for a pause. A shorter one will do once nothing seems to
    be missing.
    """
    payloads: dict[str, bytes] = {}
    with Session(broker, qos0_filters=filters) as session:
        began = time.monotonic()
        session.connect()
        asked_at = heard_at = time.monotonic()
        short_s = _SHORTEST_QUIET_S + heard_at - began  # Connecting shows how slow the link is.
        # Stop only after a poll that began once the quiet time was over. Otherwise a stall of this
        # process would look like a broker with nothing more to send.
        while asked_at < heard_at + _QUIET_S:
            asked_at = time.monotonic()
            for message in session.receive(0.05):
                payloads[message.topic] = message.payload
                if message.retained:
                    heard_at = time.monotonic()
            if asked_at >= heard_at + short_s and looks_whole(payloads):
                break
    return {topic: payload for topic, payload in payloads.items() if payload}


def publish_retained(broker: Broker, topic: str, payload: bytes | str) -> None:
    """Publish, and raise unless the broker confirms it."""
    outcomes: list[str | None] = []
    with Session(broker) as session:
        session.connect().publish(topic, payload, retain=True, confirm=outcomes.append)
        session.settle(10)
    if refusal := outcomes[0] if outcomes else "no answer":
        raise FiredampError(f"the broker at {broker.url} did not take {topic}: {refusal}")


def send_command(
    broker: Broker, device: DeviceKey, command: Command, timeout_s: float = 10.0
) -> CommandResult:
    """Send a command to the stream service and return its answer. No answer is an error."""
    with Session(broker, [topics.results(device)]) as session:
        session.connect().publish(topics.commands(device), command.model_dump_json())
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            for message in session.receive(0.05):
                result = CommandResult.model_validate_json(message.payload)
                if result.id == command.id:
                    return result
    raise FiredampError(f"no answer about {device} in {timeout_s:g} s: is `stream` running?")
