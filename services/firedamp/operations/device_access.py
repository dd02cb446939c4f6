"""Logins for devices: what one may do, and the agent configuration that goes with it."""

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from firedamp.bus.address import Broker
from firedamp.bus.session import Session
from firedamp.domain.errors import FiredampError
from firedamp.operations.dynamic_security import RESPONSE_TOPIC, Control, Login
from firedamp.settings import Settings
from firedamp_schemas import topics
from firedamp_schemas.names import DeviceKey, check_name

SERVICES_CLIENT_PREFIX = "firedamp-"
STACK_BROKER_HOST = "mosquitto"
"""The broker's name inside the Compose network, which no device can resolve."""


def new_password() -> str:
    """Hexadecimal, since Grafana expands a `$` in a secret and a shell much else."""
    return secrets.token_hex(16)


def parse_device(text: str, *, whole_site: bool = False) -> DeviceKey:
    """Read `SITE/DEVICE` or, if `whole_site` allows it, `SITE/+`."""
    site, slash, device = text.partition("/")
    if not slash:
        raise FiredampError(f"expected SITE/DEVICE, not {text!r}")
    try:
        check_name(site)
        if not (whole_site and device == topics.ANY):
            check_name(device)
    except ValueError as error:
        raise FiredampError(str(error)) from error
    return DeviceKey(site, device)


def device_login(
    device: DeviceKey,
    covers: Sequence[DeviceKey] = (),
    own_topics: Sequence[str] = (),
    reads: Sequence[str] = (),
    client_id: str | None = None,
) -> Login:
    """A login that sends readings and status, and hears receipts, for its own devices alone.

    It may also publish and subscribe under `own_topics`, and subscribe under `reads`.
    """
    for topic in [*own_topics, *reads]:
        _check_filter(topic)
    for topic in own_topics:
        if topic.partition("/")[0] in (topics.ROOT, "+", "#"):
            raise FiredampError(
                f"the topic {topic!r} would let the device forge alarms and commands: "
                f"begin it with a plain level other than {topics.ROOT}"
            )
    # No service's client id holds a slash, so the default is safe whatever the site is called.
    if client_id and client_id != str(device) and client_id.startswith(SERVICES_CLIENT_PREFIX):
        raise FiredampError(f"client ids that begin with {SERVICES_CLIENT_PREFIX} are reserved")
    devices = [device, *covers]
    return Login(
        str(device),
        [*map(topics.readings, devices), *map(topics.status, devices), *own_topics],
        [*map(topics.receipt, devices), *own_topics, *reads],
        client_id or str(device),
    )


def _check_filter(topic: str) -> None:
    levels = topic.split("/")
    mixed = any(len(level) > 1 and ("+" in level or "#" in level) for level in levels)
    if not topic or not topic.isprintable() or mixed or "#" in levels[:-1]:
        raise FiredampError(f"{topic!r} is not an MQTT topic filter")
    if topic.startswith("$"):
        raise FiredampError(f"the topic {topic!r} belongs to the broker")


def issue(broker: Broker, login: Login, *, replace: bool = False) -> str:
    """Create the login on the running broker, and return its password."""
    password = new_password()
    with _control(broker) as control:
        for other in control.logins():
            if other.username == login.username and not replace:
                raise FiredampError(
                    f"{login.username} already has a login; --replace gives it a new one"
                )
            if other.username != login.username and other.client_id == login.client_id:
                raise FiredampError(
                    f"the client id {login.client_id!r} belongs to {other.username}"
                )
        control.create(login, password)
    return password


def revoke(broker: Broker, device: DeviceKey) -> None:
    with _control(broker) as control:
        if str(device) not in [login.username for login in control.logins()]:
            raise FiredampError(f"{device} has no login")
        control.delete(str(device))


def device_logins(broker: Broker) -> list[Login]:
    with _control(broker) as control:
        return [login for login in control.logins() if "/" in login.username]


@contextmanager
def _control(broker: Broker) -> Iterator[Control]:
    with Session(broker, [RESPONSE_TOPIC]) as session:
        yield Control(session.connect())


def address_for_devices(broker: Broker, url: str | None) -> Broker:
    """The broker as devices reach it: at `url`, or else where this command reaches it."""
    if not url and broker.host == STACK_BROKER_HOST:
        raise FiredampError("say where devices reach this host: --url mqtt://HOST:1883")
    try:
        return Settings.model_validate({"broker": url or broker.url}).broker_address()
    except ValidationError:
        raise FiredampError("--url must be mqtt://HOST:PORT or mqtts://HOST:PORT") from None


def agent_toml(device: DeviceKey, login: Login, password: str, broker: Broker) -> str:
    """The configuration of the agent on a Pi."""
    section = _broker_section(device, login, password, broker)
    return "\n".join(
        [
            *_toml_lines(device._asdict()),
            "",
            "[broker]",
            *_toml_lines(section),
            "",
            "# Replace this with the device's real sensors.",
            "[[sensor]]",
            'driver = "simulated"',
        ]
    )


def agent_json(device: DeviceKey, login: Login, password: str, broker: Broker) -> str:
    """The configuration of the agent on an ESP32."""
    wifi = {"ssid": "", "password": ""}
    if broker.secure:
        wifi["ntp_host"] = ""  # It needs the date to check a certificate.
    config: dict[str, Any] = {
        **device._asdict(),
        "wifi": wifi,
        "broker": _broker_section(device, login, password, broker),
        "sensor": [{"driver": "adc", "pin": 34, "channel": "mq4_mv"}],
    }
    return json.dumps(config, indent=2, ensure_ascii=False)


def _broker_section(
    device: DeviceKey, login: Login, password: str, broker: Broker
) -> dict[str, str]:
    section = {"url": broker.url, "username": login.username, "password": password}
    if login.client_id and login.client_id != str(device):
        section["client_id"] = login.client_id
    if broker.secure:
        section["ca_file"] = "ca.crt"
    return section


def _toml_lines(values: dict[str, str]) -> list[str]:
    # A JSON string is also a TOML one, as long as it holds no escaped surrogate pair.
    return [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items()]
