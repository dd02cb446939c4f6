"""The journal: every step in each alarm's life and every command, as the store holds them."""

from collections.abc import Iterator, Mapping

from pydantic import BaseModel, Field

from firedamp.domain.points import Point
from firedamp.domain.time import Span
from firedamp.store.base import Store
from firedamp.store.documents import document_in, documents_in
from firedamp_schemas.alarms import AlarmEvent, Change, Kind, Severity
from firedamp_schemas.commands import Command
from firedamp_schemas.times import Timestamp

_CHANGES_OF_CONDITION = {Change.RAISED, Change.CLEARED, Change.ESCALATED}


class JournalEntry(BaseModel):
    """A line of the journal: a step in an alarm's life, or an operator's command."""

    time: Timestamp
    site: str
    device: str
    what: str
    summary: str
    kind: Kind | None = None
    severity: Severity | None = None
    author: str | None = None
    reason: str | None = None
    refused: bool = False
    name: str | None = Field(default=None, description="What people called the device.")
    alarm_id: str | None = None
    incident_id: str | None = None

    @property
    def is_command(self) -> bool:
        return self.severity is None

    @property
    def repeats_a_command(self) -> bool:
        """Whether this event says no more than the command that caused it."""
        return bool(self.author) and not self.is_command and self.what not in _CHANGES_OF_CONDITION


def read_events(
    store: Store, span: Span, tags: Mapping[str, str] | None = None
) -> Iterator[AlarmEvent]:
    """Alarm events in time order. `tags` may name a site, device, kind or event."""
    return documents_in(store.read_points("alarm_event", span, tags), AlarmEvent)


def read_journal(
    store: Store, span: Span, tags: Mapping[str, str] | None = None
) -> list[JournalEntry]:
    """Commands and events in time order. A damaged row is logged and left out."""
    commands = filter(None, map(_of_command, store.read_points("command", span, tags)))
    events = map(_of_event, read_events(store, span, tags))
    return sorted([*commands, *events], key=lambda entry: entry.time)


def _of_command(point: Point) -> JournalEntry | None:
    if (command := document_in(point, Command)) is None:
        return None
    return JournalEntry(
        time=point.time_ms,
        site=point.tags["site"],
        device=point.tags["device"],
        what=command.action,
        summary=str(point.fields.get("message", "")),
        kind=command.kind,
        author=command.author,
        reason=command.reason,
        refused=not point.fields.get("ok"),
        alarm_id=command.alarm_id,
        incident_id=command.incident,
    )


def _of_event(event: AlarmEvent) -> JournalEntry:
    shared = event.model_dump(include=set(JournalEntry.model_fields) - {"time"})
    return JournalEntry(time=event.time, what=event.event, alarm_id=event.id, **shared)
