"""A service's session with the broker, through which it also reports its health."""

import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from firedamp.bus.address import Broker
from firedamp.bus.session import Session
from firedamp.domain.errors import FiredampError
from firedamp.runtime.health import Monitor
from firedamp.runtime.service import Every, ServiceContext
from firedamp.settings import Settings
from firedamp_schemas import topics
from firedamp_schemas.health import Health

log = logging.getLogger(__name__)

HEARTBEAT_S = 5
_RETAINED_ARRIVES_S = 0.1
_LISTENING_FILE = "listening"
"""An empty file, whose time of change is when the service last kept up with the broker."""


def client_id_of(monitor: Monitor) -> str:
    return f"firedamp-{monitor.instance}"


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
        self._persistent = persistent
        self._listening = context.directory / _LISTENING_FILE
        self._connections_seen = self._connections_reported = 0
        self._starting = False
        self.session = Session(
            settings.broker_address(),
            filters,
            qos0_filters=qos0_filters,
            client_id=client_id_of(context.monitor) if persistent else None,
            will=(self._topic, b""),
            kept_up_ms=self._last_kept_up_ms(),
        )

    def __enter__(self) -> Self:
        if self._persistent and _has_heartbeat(self.session.broker, self._topic):
            raise FiredampError(
                f"another {self._context.monitor.instance} is already running on the broker at "
                f"{self.session.broker.url}, from another folder or machine; the two would split "
                "the readings, so stop that one, or give each its own --sites"
            )
        return self

    def __exit__(self, *_: object) -> None:
        self.session.publish(self._topic, b"", qos=0, retain=True)
        self.session.close()
        self._note_keeping_up()

    def newly_connected(self) -> bool:
        """True once after each connection."""
        seen, self._connections_seen = self._connections_seen, self.session.connections
        return seen != self._connections_seen

    def heartbeat(self) -> Health | None:
        """Call often. Publish the service's health if it is time to, and return it."""
        monitor = self._context.monitor
        contested = self._persistent and self.session.is_contested
        rival = (
            f"another {monitor.instance} keeps taking over its session at the broker, so each gets "
            "only some of the readings; stop one, or give each its own --sites"
        )
        monitor.problem("rival", rival if contested else None)
        monitor.problem("broker", None if contested else self.session.problem)
        if self._connections_reported != self.session.connections:
            self._connections_reported = self.session.connections
            # Send a heartbeat at once, since our last will may have emptied its topic.
            self._due = Every(HEARTBEAT_S)
            log.info("%s: listening", monitor.instance)
        was_starting, self._starting = self._starting, monitor.alarm_topics is None
        if not (self._due() or was_starting != self._starting):
            return None
        self._note_keeping_up()
        self._context.check_disk()
        self._context.check_clock()
        health = monitor.report()
        self.session.publish(self._topic, health.model_dump_json(), qos=0, retain=True)
        return health

    def _last_kept_up_ms(self) -> int:
        try:
            return self._listening.stat().st_mtime_ns // 1_000_000
        except OSError:
            return 0

    def _note_keeping_up(self) -> None:
        if self._persistent and (time_s := self.session.queue.kept_up_ms / 1000):
            with suppress(OSError):  # The disk has a fault of its own.
                self._listening.touch()
                os.utime(self._listening, (time_s, time_s))


def _has_heartbeat(broker: Broker, topic: str) -> bool:
    """Whether a living process reports its health there. A dead one may have left a report."""
    with Session(broker, qos0_filters=[topic]) as session:
        try:
            session.connect()
        except FiredampError:
            return False  # The service's own session will report why.
        deadline = time.monotonic() + _RETAINED_ARRIVES_S
        while time.monotonic() < deadline:
            for message in session.receive(0.02):
                if not message.retained:
                    return bool(message.payload)
                deadline = time.monotonic() + 1.5 * HEARTBEAT_S
    return False
