"""Keeps the broker's retained alarms true to the alarm panel, through crashes of either."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import count

from pydantic import ValidationError

from firedamp.alarms.devices import is_real
from firedamp.bus.client import Confirmation
from firedamp.bus.session import Session
from firedamp.runtime.health import Monitor
from firedamp.state.database import Database
from firedamp_schemas import topics
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.names import DeviceKey


class Announcer:
    def __init__(self, database: Database, session: Session, monitor: Monitor) -> None:
        self.latest: dict[DeviceKey, dict[Kind, AlarmEvent]] = {}
        self.changed = False
        """Set when there is something to save; whoever commits it resets this."""
        self._database = database
        self._session = session
        self._monitor = monitor
        database.require("unsent")
        self._unconfirmed = database.read(
            "unsent", "number", "event", AlarmEvent.model_validate_json
        )
        self._to_send = list(self._unconfirmed)
        self._numbers = count(max(self._unconfirmed, default=0) + 1)
        self._at_broker: dict[str, bytes] | None = None
        self._told_ahead: dict[str, list[AlarmEvent]] = {}

    def remember(self, events: Iterable[AlarmEvent]) -> None:
        for event in events:
            self.latest.setdefault(event.key, {})[event.kind] = event

    def topics_by_site(self) -> dict[str, int]:
        """How many alarm topics the broker should be retaining."""
        return Counter(key.site for key, events in self.latest.items() for _ in events)

    def add(self, events: Sequence[AlarmEvent]) -> None:
        self.remember(events)
        for event in events:
            if event in (told := self._told_ahead.get(event.id, [])):
                told.remove(event)
                continue
            self._to_send.append(number := next(self._numbers))
            self._unconfirmed[number] = event
            self.changed = True

    def tell_ahead(self, event: AlarmEvent) -> None:
        """Publish an event ahead of the panel. If the panel differs, `reconcile` mends it."""

        def confirm(refusal: str | None) -> None:
            if refusal is None:
                self._told_ahead.setdefault(event.id, []).append(event)

        self._publish(event, confirm)

    def save(self) -> None:
        """Bring the table of unconfirmed events up to date, inside the worker's transaction."""
        if not self.changed:
            return
        with self._database.transaction() as connection:
            saved = {number for (number,) in connection.execute("SELECT number FROM unsent")}
            connection.executemany(
                "DELETE FROM unsent WHERE number = ?",
                [(number,) for number in saved - self._unconfirmed.keys()],
            )
            connection.executemany(
                "INSERT INTO unsent VALUES (?, ?)",
                [(n, e.model_dump_json()) for n, e in self._unconfirmed.items() if n not in saved],
            )

    def send(self) -> None:
        if not self._session.connected:
            return
        for number in self._to_send:
            self._publish(self._unconfirmed[number], partial(self._on_confirmed, number))
        self._to_send.clear()

    def on_connect(self) -> None:
        self._to_send = list(self._unconfirmed)
        self._at_broker = {}

    def on_retained(self, topic: str, payload: bytes) -> None:
        if self._at_broker is not None:
            # If we have published on this topic since connecting, our message is the newer one.
            self._at_broker.setdefault(topic, payload)

    def reconcile(self) -> list[AlarmEvent]:
        """Mend what the broker retains, once it has said. Subscribers see no needless repeat.

        Return the standing alarms that only the broker knows of, since their state has been lost.
        """
        if self._at_broker is None:
            return []
        at_broker, self._at_broker = self._at_broker, None
        for key, events in self.latest.items():
            for kind, event in events.items():
                retained = at_broker.pop(topics.alarm(key, kind), None)
                if retained != event.model_dump_json().encode():
                    self._publish(event)
        orphans = []
        for topic in filter(at_broker.get, at_broker):
            if orphan := _standing_alarm(topic, at_broker[topic]):
                orphans.append(orphan)
            else:
                self._session.publish(topic, b"", retain=True)
        return orphans

    def forget(self, key: DeviceKey) -> None:
        for kind in self.latest.pop(key, {}):
            self._session.publish(topics.alarm(key, kind), b"", retain=True)

    def _publish(self, event: AlarmEvent, confirm: Confirmation | None = None) -> None:
        topic, payload = topics.alarm(event.key, event.kind), event.model_dump_json()
        self._session.publish(topic, payload, retain=True, confirm=confirm)
        if self._at_broker is not None:
            self._at_broker[topic] = payload.encode()

    def _on_confirmed(self, number: int, refusal: str | None) -> None:
        if refusal:
            self._monitor.mishap("publish", f"the broker refused an alarm: {refusal}")
        # Even if refused: the store has it, and the next connection will mend the topic.
        self._unconfirmed.pop(number, None)
        self.changed = True


def _standing_alarm(topic: str, payload: bytes) -> AlarmEvent | None:
    """Only a sensor's, since nothing would ever end another."""
    try:
        event = AlarmEvent.model_validate_json(payload)
    except ValidationError:
        return None
    belongs = is_real(event.key) and topic == topics.alarm(event.key, event.kind)
    return event if belongs and event.standing else None
