"""Prepares the Compose stack's volumes: its secrets, the broker's logins and TLS.

It runs before every start, keeps what exists, and restores what is missing.
"""

import hashlib
import json
import os
import ssl
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from pathlib import Path

from firedamp.domain.errors import FiredampError
from firedamp.operations import certificates
from firedamp.operations.device_access import SERVICES_CLIENT_PREFIX, new_password
from firedamp.operations.dynamic_security import CONTROL_TOPIC, RESPONSE_TOPIC, Login, with_logins
from firedamp_schemas import topics

FORMAT_VERSION = 1
TLS_PORT = 8883


class Reader(IntEnum):
    """A user and group id in the containers. A service joins the groups whose secrets it needs."""

    ROOT = 0
    GRAFANA = 472
    MOSQUITTO = 1883
    SERVICES = 10_001
    ADMIN = 10_002


SECRETS = {
    "broker-admin": Reader.ADMIN,
    "broker-services": Reader.SERVICES,
    "broker-health": Reader.ROOT,
    "store-admin": Reader.ROOT,
    "store-token": Reader.ROOT,
    "store-services": Reader.SERVICES,
    "store-grafana": Reader.GRAFANA,
    "grafana-admin": Reader.GRAFANA,
    "console": Reader.SERVICES,
}

_PUBLISHED = [f"{topics.ROOT}/#", "homeassistant/#", "spBv1.0/+/NCMD/+"]
_HEARD = ["#", "$SYS/#"]  # Other vendors' devices may use any topic.
_BROKER_LOGINS = {
    "broker-admin": Login("admin", [*_PUBLISHED, CONTROL_TOPIC], [*_HEARD, RESPONSE_TOPIC]),
    "broker-services": Login("firedamp", _PUBLISHED, _HEARD),
    # This password shows in the process list during each health check, so its login may read only
    # one harmless topic.
    "broker-health": Login(
        "health", [], ["$SYS/broker/version"], f"{SERVICES_CLIENT_PREFIX}health"
    ),
}


def prepare(secrets: Path, broker_data: Path, tls_host: str | None, own_tls: Path) -> None:
    try:
        _make_secrets(secrets)
        _set_broker_logins(secrets, broker_data / "dynamic-security.json")
        _set_tls(secrets, broker_data / "tls", tls_host, own_tls)
    except OSError as error:
        raise FiredampError(f"cannot use {error.filename}: {error.strerror}") from error


def read_secret(secrets: Path, name: str) -> str:
    try:
        return (secrets / name).read_text().strip()
    except OSError as error:
        raise FiredampError(f"cannot read {secrets / name}: {error.strerror}") from error


def _make_secrets(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    version = folder / "format-version"
    if version.exists() and version.read_text().strip() != str(FORMAT_VERSION):
        raise FiredampError(f"{folder} was made by another version of Firedamp")
    _write(version, f"{FORMAT_VERSION}\n".encode(), Reader.ROOT)
    for name, reader in SECRETS.items():
        kept = read_secret(folder, name) if (folder / name).exists() else ""
        _write(folder / name, (kept or new_password()).encode(), reader)


def _set_broker_logins(secrets: Path, path: Path) -> None:
    logins = [(login, read_secret(secrets, name)) for name, login in _BROKER_LOGINS.items()]
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        config = json.loads(path.read_bytes()) if path.exists() else {}
        updated = with_logins(config, logins)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FiredampError(
            f"{path} is damaged ({error}): restore it, or delete it and add the devices again"
        ) from error
    # A running broker saves this file too, in its own order. Write only after a real change, to
    # avoid a needless race with it.
    if _in_any_order(updated) != _in_any_order(config):
        _write(path, json.dumps(updated, indent=1).encode(), Reader.MOSQUITTO, mode=0o600)


def _in_any_order(value: object) -> object:
    if isinstance(value, dict):
        return frozenset((key, _in_any_order(item)) for key, item in value.items() if item != [])
    return frozenset(map(_in_any_order, value)) if isinstance(value, list) else value


def _set_tls(secrets: Path, folder: Path, host: str | None, own_tls: Path) -> None:
    """Mosquitto includes each .conf file in `folder`, which must exist even if it is empty."""
    folder.mkdir(exist_ok=True)
    listener = folder / "listener.conf"
    if not host:
        listener.unlink(missing_ok=True)
        return
    if (own_tls / "server.crt").exists() or (own_tls / "server.key").exists():
        server = _read_own_certificate(own_tls)
        (folder / "ca.crt").unlink(missing_ok=True)
    else:
        authority = _kept(secrets, "authority", certificates.new_authority)
        # Some devices pin the broker's key, so a host keeps its certificate too.
        name = "server-" + hashlib.sha256(authority.certificate + host.encode()).hexdigest()[:12]
        server = _kept(secrets, name, partial(certificates.new_server, authority, host))
        _write(folder / "ca.crt", authority.certificate, Reader.MOSQUITTO, mode=0o644)
    _write(folder / "server.crt", server.certificate, Reader.MOSQUITTO)
    _write(folder / "server.key", server.key, Reader.MOSQUITTO)
    lines = f"listener {TLS_PORT}\ncertfile {folder}/server.crt\nkeyfile {folder}/server.key\n"
    _write(listener, lines.encode(), Reader.MOSQUITTO)


def _read_own_certificate(folder: Path) -> certificates.Identity:
    certificate, key = folder / "server.crt", folder / "server.key"
    identity = certificates.Identity(certificate.read_bytes(), key.read_bytes())
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError as error:
        raise FiredampError(
            f"{certificate} and {key} must be a PEM certificate and its unencrypted key"
        ) from error
    return identity


def _kept(
    secrets: Path, name: str, make: Callable[[], certificates.Identity]
) -> certificates.Identity:
    certificate, key = secrets / f"{name}.crt", secrets / f"{name}.key"
    if not (certificate.exists() and key.exists()):
        made = make()
        _write(key, made.key, Reader.ROOT)
        _write(certificate, made.certificate, Reader.ROOT)
    return certificates.Identity(certificate.read_bytes(), key.read_bytes())


def _write(path: Path, content: bytes, reader: Reader, mode: int | None = None) -> None:
    """Replace a file all at once, so that a power cut leaves either the old one or the new."""
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    # Grafana's user is in root's group, so that group gets nothing.
    mode = mode or (0o400 if reader is Reader.ROOT else 0o440)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        os.fchmod(file.fileno(), mode)
        if os.geteuid() == 0:  # Only root can give files away, and only containers need it.
            os.fchown(file.fileno(), reader, reader)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
