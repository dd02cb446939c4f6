"""The broker, and the services as they show themselves there."""

import ipaddress
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from uuid import uuid4

from pydantic import ValidationError

from firedamp.bus.address import Broker
from firedamp.bus.requests import read_retained
from firedamp.bus.session import Session
from firedamp.domain.errors import FiredampError
from firedamp.domain.phrases import listed
from firedamp.operations.doctor.diagnosis import ClockOffsets, Diagnosis, fail, ok, warn
from firedamp.operations.doctor.limits import check_limits
from firedamp.operations.doctor.services import check_services
from firedamp_schemas import topics
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.names import SERVICES_SITE, DeviceKey

DROPS_TOPIC = "$SYS/broker/publish/messages/dropped"
ROUND_TRIP_S = 5


def check_broker(broker: Broker, clocks: ClockOffsets) -> Iterator[Diagnosis]:
    try:
        with Session(broker) as session:
            session.connect()
    except FiredampError as error:
        yield fail(
            "broker",
            str(error),
            "start it, or correct broker, broker_username, broker_password and broker_ca_file",
        )
        return
    try:
        yield _round_trips(broker)
        yield from _dropped_messages(broker)
        yield from _anonymous_access(broker)
        yield from check_services(broker, clocks)
        yield from _device_clocks(broker)
        yield from check_limits(broker)
    except FiredampError as error:
        yield fail("broker", str(error), f"let this login subscribe to {topics.ROOT}/#")


def _round_trips(broker: Broker) -> Diagnosis:
    """Send a message on each kind of topic, and wait for it.

    Brokers drop a forbidden message silently, so only its return proves anything.
    """
    device = DeviceKey(SERVICES_SITE, f"doctor-{uuid4().hex[:8]}")
    paths = {
        "readings": topics.readings(device),
        "status": topics.status(device),
        "receipt": topics.receipt(device),
        "alarms": topics.alarm(device, Kind.LEAK),
        "state": topics.state(device),
        "commands": topics.commands(device),
        "results": topics.results(device),
        "health": topics.health(device.device),
        "signatures": topics.signatures(device.site),
    }
    awaited = set(paths.values())
    with Session(broker, list(paths.values())) as session:
        session.connect()
        for topic in paths.values():
            session.publish(topic, b"")  # The services ignore an empty message.
        deadline = time.monotonic() + ROUND_TRIP_S
        while awaited and time.monotonic() < deadline:
            awaited -= {message.topic for message in session.receive(0.05)}
    if lost := [name for name, topic in paths.items() if topic in awaited]:
        return fail(
            "broker",
            f"a message did not come back on these topics: {', '.join(lost)}",
            f"let this login publish and receive on {topics.ROOT}/#",
        )
    return ok("broker", f"{broker.url} returned a message on each of {len(paths)} topics")


def _dropped_messages(broker: Broker) -> Iterator[Diagnosis]:
    try:
        dropped = int(read_retained(broker, [DROPS_TOPIC])[DROPS_TOPIC])
    except (FiredampError, KeyError, ValueError):
        yield warn(
            "broker",
            "it does not say whether it drops messages",
            f"if it is Mosquitto, let this login read {DROPS_TOPIC}",
        )
        return
    if dropped:
        yield warn(
            "broker",
            f"it has dropped {dropped:,} messages from full queues since it started",
            "raise max_queued_messages and max_queued_bytes; its log names the client",
        )
    else:
        yield ok("broker", "it has dropped no message")


def _anonymous_access(broker: Broker) -> Iterator[Diagnosis]:
    if _is_loopback(broker.host) and not broker.username:
        return  # The embedded broker has no logins, and only this machine can reach it.
    stranger = replace(broker, username=None, password=None, cert_file=None, key_file=None)
    try:
        with Session(stranger) as session:
            session.connect()
    except FiredampError:
        yield ok("broker", "it refuses a client that has no login")
    else:
        yield warn(
            "broker",
            "it accepts a client that has no login, which could forge readings and commands",
            "set allow_anonymous false, and give each device a login",
        )


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _device_clocks(broker: Broker) -> Iterator[Diagnosis]:
    wrong = []
    for payload in read_retained(broker, [topics.alarm(topics.ANY_DEVICE, Kind.FAULT)]).values():
        with suppress(ValidationError):
            fault = AlarmEvent.model_validate_json(payload)
            if fault.active and any(cause.code == "clock" for cause in fault.causes):
                wrong.append(str(fault.key))
    if wrong:
        yield warn(
            "clock",
            f"it is unset or ahead on {listed(sorted(wrong))}",
            "give those devices a time server; until then their readings get their arrival time",
        )
