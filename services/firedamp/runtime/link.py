"""A service's session with the broker, through which it also reports its health."""

import logging
from collections.abc import Sequence
from typing import Self

from firedamp.bus.session import Session
from firedamp.runtime.service import Every, ServiceContext
from firedamp.settings import Settings
from firedamp_schemas import topics
from firedamp_schemas.health import Health

log = logging.getLogger(__name__)

HEARTBEAT_S = 5


class ServiceLink:
    def __init__(
        self,
        context: ServiceContext,
        settings: Settings,
        filters: Sequence[str],
        qos0_filters: Sequence[str] = (),
        *,
        persistent: bool = True,
    ) -> None:
        self._context = context
        self._topic = topics.health(context.monitor.instance)
        self._due = Every(HEARTBEAT_S)
        self._connections_seen = self._connections_reported = 0
        self.session = Session(
            settings.broker_address(),
            filters,
            qos0_filters=qos0_filters,
            client_id=f"firedamp-{context.monitor.instance}" if persistent else None,
            will=(self._topic, b""),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.session.publish(self._topic, b"", qos=0, retain=True)
        self.session.close()

    def newly_connected(self) -> bool:
        """True once after each connection."""
        seen, self._connections_seen = self._connections_seen, self.session.connections
        return seen != self._connections_seen

    def heartbeat(self) -> Health | None:
        """Call often. Publish the service's health if it is time to, and return it."""
        monitor = self._context.monitor
        monitor.problem("broker", self.session.problem)
        if self._connections_reported != self.session.connections:
            self._connections_reported = self.session.connections
            self._due = Every(HEARTBEAT_S)  # A will may have emptied the topic meanwhile.
            log.info("%s: listening", monitor.instance)
        if not self._due():
            return None
        self._context.check_disk()
        self._context.check_clock()
        health = monitor.report()
        self.session.publish(self._topic, health.model_dump_json(), qos=0, retain=True)
        return health
