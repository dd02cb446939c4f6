"""All the services in one process, as `up` and `demo` run them."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

from pydantic import ValidationError

from firedamp.bus.embedded import EmbeddedBroker
from firedamp.bus.session import Session
from firedamp.runtime.service import run_services
from firedamp.settings import Settings
from firedamp_schemas import topics
from firedamp_schemas.health import Health

log = logging.getLogger(__name__)

Service = Callable[[Settings, threading.Event], None]


def run_in_one_process(
    services: Sequence[Service],
    settings: Settings,
    port: int,
    stop: threading.Event,
    then: Service | None = None,
) -> None:
    """Run until `stop`, on an embedded broker unless one is set. `then` runs once all is ready."""
    with ExitStack() as stack:
        embedded = None if settings.broker else stack.enter_context(EmbeddedBroker(port))
        if embedded:
            private = {"broker": embedded.private_url, "mqtt_version": "3.1.1"}
            settings = settings.model_copy(update=private)

        def open_doors(settings: Settings, stop: threading.Event) -> None:
            if _await_subscriptions(settings, stop):
                if embedded:
                    embedded.open()
                log.info("ready for readings at %s", embedded.url if embedded else settings.broker)
                if then:
                    then(settings, stop)

        run_services(settings, [*services, open_doors], stop)


def _await_subscriptions(settings: Settings, stop: threading.Event) -> bool:
    """A service reports its health as soon as it has subscribed."""
    awaited = {"ingest", "stream"}
    with Session(settings.broker_address(), [topics.health(topics.ANY)]) as session:
        while awaited and not stop.is_set():
            for message in session.receive(0.1):
                with suppress(ValidationError):
                    awaited.discard(Health.model_validate_json(message.payload).service)
    return not awaited
