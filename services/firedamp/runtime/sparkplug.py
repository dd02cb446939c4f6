"""Connects a decoder's Sparkplug host to the broker, to the clock and to the service's file."""

from contextlib import suppress
from typing import TYPE_CHECKING

from firedamp.bus.session import Session
from firedamp.domain.time import now_ms
from firedamp.runtime.service import Every
from firedamp.state.database import Database, DiskError

if TYPE_CHECKING:
    from firedamp.payloads.sparkplug.host import SparkplugHost

_ATTEND_S = 0.5


class SparkplugLink:
    """Serves the Sparkplug host. It does nothing if no source is in the Sparkplug format."""

    def __init__(self, host: "SparkplugHost | None", session: Session, database: Database) -> None:
        self._host = host
        self._session = session
        self._database = database
        self._due = Every(_ATTEND_S)
        self._connections = 0
        if host:
            database.require("sparkplug_birth")
            host.restore(
                database.query("SELECT group_id, node, device, payload FROM sparkplug_birth")
            )

    def attend(self) -> bool:
        """Call after each poll. True if the decoder has work to do even with no message."""
        host, session = self._host, self._session
        if host is None:
            return False
        if self._connections != session.connections:
            self._connections = session.connections
            host.reconnected()
        # A value is repeated only while a change or a death would have been heard.
        if not session.connected or session.backlog or not self._due():
            return False
        for topic, payload in host.attend(now_ms()):
            session.publish(topic, payload, qos=0)
        self._keep(host.new_births)
        return True

    def _keep(self, births: dict[tuple[str, str, str], bytes]) -> None:
        if not births:
            return
        # The service reports a failing disk itself, and this is tried again.
        with suppress(DiskError):
            with self._database.transaction(flush=False) as connection:
                for (group, node, device), payload in births.items():
                    if not device:  # A node's birth ends the aliases of all its devices.
                        connection.execute(
                            "DELETE FROM sparkplug_birth WHERE (group_id, node) = (?, ?)",
                            (group, node),
                        )
                    connection.execute(
                        "REPLACE INTO sparkplug_birth VALUES (?, ?, ?, ?)",
                        (group, node, device, payload),
                    )
            births.clear()
