"""All the services in one process, as `up` and `demo` run them."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Protocol

from filelock import Timeout
from pydantic import ValidationError

from firedamp.bus.loopback import allow_many_connections
from firedamp.bus.mosquitto import ChildMosquitto, MosquittoStartError, find_mosquitto
from firedamp.bus.session import Session
from firedamp.domain.errors import FiredampError
from firedamp.payloads.decoder import Decoder
from firedamp.payloads.memory import NoMemory
from firedamp.runtime.health import Monitor
from firedamp.runtime.link import client_id_of
from firedamp.runtime.service import background, lock_on, run_services, running_monitors
from firedamp.settings import Settings
from firedamp_schemas import topics
from firedamp_schemas.health import Health

log = logging.getLogger(__name__)

Service = Callable[[Settings, threading.Event], None]


_RECEIVERS = ("ingest", "stream")


class EmbeddedBroker(Protocol):
    url: str
    private_url: str
    """For the services, which must subscribe before `open` lets devices in at `url`."""

    def open(self) -> None: ...

    def problem(self) -> str | None: ...


def run_in_one_process(
    services: Sequence[Service],
    settings: Settings,
    port: int,
    stop: threading.Event,
    then: Service | None = None,
    *,
    use_mosquitto: bool = True,
) -> None:
    """Run until `stop`, on an embedded broker unless one is set. `then` runs once all is ready."""
    with ExitStack() as stack:
        embedded: EmbeddedBroker | None = None
        if not settings.broker:
            allow_many_connections()
            embedded = _start_mosquitto(settings, port, stack) if use_mosquitto else None
            version = "5" if embedded else "3.1.1"
            embedded = embedded or _start_amqtt(port, stack)
            private = {"broker": embedded.private_url, "mqtt_version": version}
            settings = settings.model_copy(update=private)
            stack.enter_context(background(partial(_supervise, embedded), stop))

        def open_doors(settings: Settings, stop: threading.Event) -> None:
            if _await_subscriptions(settings, stop):
                if embedded:
                    embedded.open()
                log.info("ready for readings at %s", embedded.url if embedded else settings.broker)
                if then:
                    then(settings, stop)

        run_services(settings, [*services, open_doors], stop)


def _start_mosquitto(settings: Settings, port: int, stack: ExitStack) -> EmbeddedBroker | None:
    if (program := find_mosquitto()) is None:
        return None
    folder = settings.data_dir / "broker"
    filters = Decoder(settings.sources, settings.sites, NoMemory()).filters
    sessions = {client_id_of(Monitor(name, settings.sites)): filters for name in _RECEIVERS}
    broker = ChildMosquitto(program, port, folder, sessions)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stack.enter_context(lock_on(folder))
        return stack.enter_context(broker)
    except Timeout:
        raise FiredampError(f"another `up` is already running on {settings.data_dir}") from None
    except OSError as error:
        raise FiredampError(f"cannot use {folder}: {error.strerror}") from error
    except MosquittoStartError as error:
        log.warning("%s; the slower built-in broker is used", error)
        return None


def _start_amqtt(port: int, stack: ExitStack) -> EmbeddedBroker:
    from firedamp.bus.amqtt_broker import AmqttBroker  # It is slow to import.

    return stack.enter_context(AmqttBroker(port))


def _supervise(broker: EmbeddedBroker, stop: threading.Event) -> None:
    """Tell stream directly of the broker's trouble, since that broker may not pass a report on."""
    while not stop.wait(1):
        problem = broker.problem()
        for monitor in list(running_monitors):
            if monitor.service == "stream":
                monitor.problem("capacity", problem)


def _await_subscriptions(settings: Settings, stop: threading.Event) -> bool:
    """A service reports its health as soon as it has subscribed."""
    awaited = set(_RECEIVERS)
    with Session(settings.broker_address(), [topics.health(topics.ANY)]) as session:
        while awaited and not stop.is_set():
            for message in session.receive(0.1):
                with suppress(ValidationError):
                    awaited.discard(Health.model_validate_json(message.payload).service)
    return not awaited
