"""Decides which alarm events are news, so that one incident makes one notice."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from pydantic import BaseModel

from firedamp_schemas.alarms import AlarmEvent, Change, Kind, Severity
from firedamp_schemas.times import DAY_MS

REMEMBER_ENDED_MS = DAY_MS
_REMEMBERED_STEPS = 16
_CALLS_FOR_ATTENTION = {Change.RAISED, Change.ESCALATED, Change.UNSHELVED, Change.IN_SERVICE}


class Occasion(StrEnum):
    """Why a notice is sent."""

    NEW = "new"
    SPREAD = "spread"
    WORSE = "worse"
    REMINDER = "reminder"
    ENDED = "ended"
    RETURNED = "returned"
    """It came back after ending. This is news only to those who were told of the ending."""


class News(NamedTuple):
    occasion: Occasion
    event: AlarmEvent
    severity: Severity
    """The worst that the incident has been."""


class Member(BaseModel):
    """One alarm of an incident."""

    device: str
    severity: Severity
    standing: bool = False
    annunciated: bool = False
    reminders: int = 0
    steps: list[str] = []
    """Its latest events, so that one which is submitted again after a crash is known."""


class Incident(BaseModel):
    """Alarms that share their notices, and what has been said about them."""

    site: str
    kind: Kind
    members: dict[str, Member] = {}
    told: Severity | None = None
    zones: list[str | None] = []
    reminders: int = 0
    ended_ms: int | None = None

    def note(self, event: AlarmEvent, now_ms: int) -> Occasion | None:
        """Take an event into account, and say whether it is news."""
        member = self.members.setdefault(
            event.id, Member(device=event.device, severity=event.severity)
        )
        step = f"{event.event} {event.time} {event.severity}"
        if step in member.steps:
            return None
        repeated = event.event is Change.ESCALATED and event.severity is member.severity
        was_ended = self.ended_ms is not None
        was_heard = any(other.annunciated for other in self.members.values())
        member.steps = [*member.steps[1 - _REMEMBERED_STEPS :], step]
        member.severity, member.reminders = event.severity, member.reminders + repeated
        member.standing, member.annunciated = event.active, event.annunciated

        stands = any(other.standing for other in self.members.values())
        self.ended_ms = None if stands else self.ended_ms or now_ms
        if event.event is Change.CLEARED:
            return Occasion.ENDED if self.told and not (stands or was_ended) else None
        if event.event not in _CALLS_FOR_ATTENTION or not event.annunciated:
            return None
        if occasion := self._growth(event):
            return occasion
        # Every alarm of an incident is repeated when nobody answers: the first speaks for all.
        if member.reminders > self.reminders:
            self.reminders = member.reminders
            return Occasion.REMINDER
        if event.event is Change.RAISED and was_ended:
            return Occasion.RETURNED
        return None if was_heard else Occasion.REMINDER

    def _growth(self, event: AlarmEvent) -> Occasion | None:
        occasion = None
        if event.zone not in self.zones:
            occasion = Occasion.SPREAD if self.zones else Occasion.NEW
            self.zones.append(event.zone)
        if self.told is None or event.severity.rank > self.told.rank:
            self.told = event.severity
            occasion = occasion or Occasion.WORSE
        return occasion


class Incidents:
    """Groups a leak's alarms by the detector's incident. Any other alarm stands alone, except that
    the limits which one leak trips share their notices too."""

    def __init__(self, known: Iterable[tuple[str, Incident]] = ()) -> None:
        self.by_key = dict(known)
        self._key_of_alarm: dict[str, str] = {}
        self._leak_at: dict[tuple[str, str], str] = {}
        for key, incident in self.by_key.items():
            self._index(key, incident, incident.members)

    def note(self, event: AlarmEvent, now_ms: int) -> tuple[str, News | None]:
        """Return the key of the event's incident, and the news if there is any."""
        key = self._key_of_alarm.get(event.id) or self._key_for(event)
        incident = self.by_key.setdefault(key, Incident(site=event.site, kind=event.kind))
        occasion = incident.note(event, now_ms)
        self._index(key, incident, [event.id])
        return key, News(occasion, event, incident.told or event.severity) if occasion else None

    def forget_ended(self, now_ms: int) -> list[str]:
        """Drop the incidents that ended long ago, and return their keys."""
        old = [
            key
            for key, incident in self.by_key.items()
            if incident.ended_ms and now_ms - incident.ended_ms > REMEMBER_ENDED_MS
        ]
        for key in old:
            for alarm in self.by_key.pop(key).members:
                del self._key_of_alarm[alarm]
        return old

    def _key_for(self, event: AlarmEvent) -> str:
        if event.kind is Kind.LIMIT and (leak := self._leak_at.get(event.key)):
            return f"limits of {leak}"
        return f"{event.kind} {event.incident.id if event.incident else event.id}"

    def _index(self, key: str, incident: Incident, alarms: Iterable[str]) -> None:
        for alarm in alarms:
            self._key_of_alarm[alarm] = key
            if incident.kind is Kind.LEAK:
                member = incident.members[alarm]
                place = incident.site, member.device
                if member.standing:
                    self._leak_at[place] = key
                elif self._leak_at.get(place) == key:
                    del self._leak_at[place]
