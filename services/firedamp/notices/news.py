"""Decides which alarm events are news: every new danger is, and no mere repeat."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from pydantic import BaseModel

from firedamp.alarms.extent import MUCH_MORE, Extent, Level, extent_of, joined, outgrows, worst
from firedamp_schemas.alarms import AlarmEvent, Change, Kind, Severity
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.times import DAY_MS, MINUTE_MS

REMEMBER_ENDED_MS = DAY_MS
SAME_NEWS_MS = 10 * MINUTE_MS
"""Sensors that join an unanswered alarm this soon after its notice see what it told of."""
STALE_NEWS_MS = 120 * MINUTE_MS
"""A danger that a sensor has not shown for this long is news again."""
LIKELY = 0.8
"""A source is named from this probability on, since people will walk to it."""
_REMEMBERED_STEPS = 16
_COMES_BACK = frozenset({Change.UNSHELVED, Change.IN_SERVICE})


class Occasion(StrEnum):
    """Why a notice is sent."""

    NEW = "new"
    SPREAD = "spread"
    WORSE = "worse"
    MORE = "more"
    """Much more gas, or another cause, at no higher severity."""
    REMINDER = "reminder"
    ENDED = "ended"
    RETURNED = "returned"
    """It came back after ending. This is news only to those who were told of the ending."""


class News(NamedTuple):
    occasion: Occasion
    event: AlarmEvent
    severity: Severity


class Member(BaseModel):
    """One alarm of a story."""

    device: str
    severity: Severity
    zone: str | None = None
    standing: bool = False
    annunciated: bool = False
    acknowledged: bool = False
    extent: Extent = {}
    reminders: int = 0
    noted_ms: int = 0
    steps: list[str] = []
    """Its latest events, so that one which is submitted again after a crash is known."""

    @property
    def is_calling(self) -> bool:
        return self.annunciated and not self.acknowledged


class DeviceNews(BaseModel):
    """What people know of one device."""

    known: Extent = {}
    shown_ms: dict[str, int] = {}
    """When each danger was last about as great as they were told."""

    def age(self, extent: Extent, time_ms: int) -> None:
        """Keep what the device has shown until now, and forget what it has long not."""
        for danger, level in list(self.known.items()):
            if not outgrows({danger: level}, extent, MUCH_MORE):
                self.shown_ms[danger] = time_ms
            elif time_ms - self.shown_ms.setdefault(danger, time_ms) > STALE_NEWS_MS:
                del self.known[danger], self.shown_ms[danger]


class Story(BaseModel):
    """Alarms that share their notices, and what has been said about them."""

    site: str
    kind: Kind
    members: dict[str, Member] = {}
    places: dict[str, DeviceNews] = {}
    told: Severity | None = None
    told_ms: int = 0
    zones: list[str | None] = []
    heard_by: list[str] | None = None
    """The targets that were sent a notice. None where that was not kept."""
    reminders: int = 0
    ended_ms: int | None = None
    source: str | None = None
    """The equipment that people were last told is its likely source."""

    def note(self, event: AlarmEvent, now_ms: int) -> News | None:
        """Take an event into account, and say whether it is news."""
        before = self.members.get(event.id) or Member(device=event.device, severity=event.severity)
        step = f"{event.event} {event.time} {event.severity}"
        if step in before.steps:
            return None
        was_ended = self.ended_ms is not None
        was_standing = any(other.standing for other in self.members.values())
        member = self.members[event.id] = Member(
            device=event.device,
            severity=event.severity,
            zone=event.zone,
            standing=event.active,
            annunciated=event.annunciated and (event.active or event.event in _COMES_BACK),
            acknowledged=event.acknowledged,
            extent=_extent(event) if event.active else {},
            reminders=before.reminders + event.reminder,
            noted_ms=now_ms,
            steps=[*before.steps[1 - _REMEMBERED_STEPS :], step],
        )
        stands = any(other.standing for other in self.members.values())
        self.ended_ms = None if stands else self.ended_ms or now_ms
        self._follow(event, before)

        if event.event is Change.CLEARED:
            is_over = self.told and not (stands or was_ended)
            return News(Occasion.ENDED, event, self.told or event.severity) if is_over else None
        if not member.is_calling:
            return None
        if event.reminder and self.told:
            return self._remind(event, member)
        if self._is_news(event, member, before):
            return self._tell(event, member, self._occasion(event, before, was_standing))
        if event.event is Change.RAISED and was_ended:
            return News(Occasion.RETURNED, event, self.told or event.severity)
        return None

    def _follow(self, event: AlarmEvent, before: Member) -> None:
        """Forget what people were told of a device once an operator has dealt with it.

        Whatever then gets past that answer is news, however it compares with an earlier notice.
        """
        got_past = event.event is Change.ESCALATED and before.acknowledged
        is_answered_limit = self.kind is Kind.LIMIT and event.acknowledged
        if got_past or is_answered_limit or event.suppressed or event.event is Change.RESET:
            self.places.pop(event.device, None)
        elif (place := self.places.get(event.device)) and not (event.author or event.reminder):
            place.age(before.extent, event.time)

    def _is_news(self, event: AlarmEvent, member: Member, before: Member) -> bool:
        place = self.places.setdefault(event.device, DeviceNews())
        extent = _extent(event)
        if event.zone in self.zones and not outgrows(extent, place.known, MUCH_MORE):
            return False
        known = place.known
        for neighbour in self._neighbours(event, member, before):
            known = joined(known, neighbour.known)
            if known and not outgrows(extent, known, MUCH_MORE):
                break
        is_news = event.zone not in self.zones or not known or outgrows(extent, known, MUCH_MORE)
        if not is_news:
            # Note no more gas than people were told of. Otherwise each sensor could show a little
            # more than its neighbour, and the gas would grow without a notice.
            extent = {
                danger: level._replace(strength=min(level.strength, known[danger].strength))
                for danger, level in extent.items()
                if danger in known
            }
        place.known = joined(place.known, extent)
        place.shown_ms |= dict.fromkeys(extent, event.time)
        return is_news

    def _neighbours(
        self, event: AlarmEvent, member: Member, before: Member
    ) -> Iterator[DeviceNews]:
        """The devices whose notices also cover this one: those of its zone that await an answer.

        A leak that people know of, or an alarm that comes back, is covered by notices of any age.
        Gas in a new place, or a limit, is covered only by a notice that has just gone out.
        """
        if self.source and not self.places[event.device].known:
            yield from self.places.values()  # The wind has only turned a known source's plume.
        is_familiar = event.event in _COMES_BACK or (self.kind is Kind.LEAK and bool(before.steps))
        if is_familiar or event.time - self.told_ms <= SAME_NEWS_MS:
            for other in self.members.values():
                speaks = other is not member and other.is_calling and other.zone == event.zone
                if speaks and other.device in self.places:
                    yield self.places[other.device]

    def _occasion(self, event: AlarmEvent, before: Member, was_standing: bool) -> Occasion:
        if self.told is None:
            return Occasion.NEW
        if event.zone not in self.zones:
            return Occasion.SPREAD
        is_worse = event.severity.rank > self.told.rank
        if event.event in _COMES_BACK:
            return Occasion.WORSE if is_worse else Occasion.REMINDER
        if before.steps:
            rose = is_worse or event.severity.rank > before.severity.rank
            return Occasion.WORSE if rose else Occasion.MORE
        if not was_standing:
            return Occasion.NEW
        return Occasion.WORSE if is_worse else Occasion.SPREAD

    def _tell(self, event: AlarmEvent, member: Member, occasion: Occasion) -> News:
        self.told = worst(self.told or event.severity, event.severity)
        self.told_ms, self.reminders = event.time, member.reminders
        if event.zone not in self.zones:
            self.zones.append(event.zone)
        return News(occasion, event, event.severity)

    def _remind(self, event: AlarmEvent, member: Member) -> News | None:
        """Every alarm of a story is repeated when nobody answers: the first speaks for all."""
        place = self.places.setdefault(event.device, DeviceNews())
        place.known = joined(place.known, {_ALARM: Level(event.severity, 0.0)})
        told = self.told or event.severity
        self.told = worst(told, event.severity)
        if self.told is told and member.reminders <= self.reminders:
            return None
        self.reminders = max(self.reminders, member.reminders)
        return News(Occasion.REMINDER if self.told is told else Occasion.WORSE, event, self.told)


_ALARM = "alarm"
"""Stands for the alarm as a whole, which may be more severe than any of its causes."""


def _extent(event: AlarmEvent) -> Extent:
    return {_ALARM: Level(event.severity, 0.0), **extent_of(event.kind, event.causes)}


class Stories:
    """A leak's alarms are one story for each incident. Any other alarm stands alone, except that
    the limits which one leak trips share their notices too."""

    def __init__(self, known: Iterable[tuple[str, Story]] = ()) -> None:
        self.by_key = dict(known)
        self._key_of_alarm: dict[str, str] = {}
        self._leak_at: dict[tuple[str, str], str] = {}
        for key, story in self.by_key.items():
            self._index(key, story, story.members)

    def note(self, event: AlarmEvent, now_ms: int) -> tuple[str, News | None]:
        """Return the key of the event's story, and the news if there is any."""
        key = self._key_of_alarm.get(event.id) or self._key_for(event)
        if key not in self.by_key:
            self.by_key[key] = Story(site=event.site, kind=event.kind, heard_by=[])
        news = self.by_key[key].note(event, now_ms)
        self._index(key, self.by_key[key], [event.id])
        return key, news

    def name_source(self, incident: IncidentRecord, now_ms: int) -> str | None:
        """Return the key of the incident's story, if its likely source is news."""
        if not incident.source or (incident.source_probability or 0.0) < LIKELY:
            return None
        key = f"{Kind.LEAK} {incident.id}"
        if story := self.by_key.get(key):
            if story.told is None or story.source == incident.source:
                return None
        elif incident.end is None:  # A second release, found behind the alarms of the first.
            story = Story(site=incident.site, kind=Kind.LEAK, heard_by=[], ended_ms=now_ms)
        else:
            return None
        self.by_key[key], story.source = story, incident.source
        return key

    def forget_ended(self, now_ms: int) -> list[str]:
        """Drop the alarms that ended long ago, and return the keys of the stories that go too."""
        old = []
        for key, story in list(self.by_key.items()):
            is_old = story.ended_ms is not None and now_ms - story.ended_ms > REMEMBER_ENDED_MS
            for alarm, member in list(story.members.items()):
                if is_old or (not member.standing and now_ms - member.noted_ms > REMEMBER_ENDED_MS):
                    del story.members[alarm], self._key_of_alarm[alarm]
            if is_old:
                del self.by_key[key]
                old.append(key)
        return old

    def _key_for(self, event: AlarmEvent) -> str:
        if event.kind is Kind.LIMIT and (leak := self._leak_at.get(event.key)):
            return f"limits of {leak}"
        return f"{event.kind} {event.incident.id if event.incident else event.id}"

    def _index(self, key: str, story: Story, alarms: Iterable[str]) -> None:
        for alarm in alarms:
            self._key_of_alarm[alarm] = key
            if story.kind is Kind.LEAK:
                member = story.members[alarm]
                place = story.site, member.device
                if member.standing:
                    self._leak_at[place] = key
                elif self._leak_at.get(place) == key:
                    del self._leak_at[place]
