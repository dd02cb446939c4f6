"""Decides which alarm events are news: every new danger is, and no mere repeat."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from pydantic import BaseModel

from firedamp.alarms.extent import MUCH_MORE, Extent, Level, extent_of, joined, outgrows, worst
from firedamp_schemas.alarms import AlarmEvent, Change, Kind, Severity
from firedamp_schemas.times import MINUTE_MS

SAME_NEWS_MS = 10 * MINUTE_MS
"""A notice also covers the sensors that join its unanswered alarm within this time."""
STALE_NEWS_MS = 120 * MINUTE_MS
"""A danger that a sensor has not shown for this long is news again."""
_FRINGE = 0.5
"""A sensor that sees less than this share of a known leak's gas is at the fringe of its plume."""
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
    """Its latest events, by which one that is submitted again after a crash is recognised."""

    @property
    def is_calling(self) -> bool:
        return self.annunciated and not self.acknowledged


class DeviceNews(BaseModel):
    """What people know of one device."""

    known: Extent = {}
    shown_ms: dict[str, int] = {}
    """When each danger was last about as great as they were told."""

    def age(self, extent: Extent, time_ms: int) -> None:
        """Keep the dangers that the device still shows, and forget those that are long gone."""
        for danger, level in list(self.known.items()):
            if not outgrows({danger: level}, extent, MUCH_MORE):
                self.shown_ms[danger] = time_ms
            elif time_ms - self.shown_ms.setdefault(danger, time_ms) > STALE_NEWS_MS:
                del self.known[danger], self.shown_ms[danger]

    def recent(self, time_ms: int) -> Extent:
        """The known dangers that the device has shown lately."""
        return {
            danger: level
            for danger, level in self.known.items()
            if time_ms - self.shown_ms.get(danger, time_ms) <= STALE_NEWS_MS
        }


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
    """The targets that were sent a notice, or None in a story that the first release saved."""
    reminders: int = 0
    answered: bool = False
    """Whether anybody has acknowledged one of its alarms since the last notice."""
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
        self.answered |= event.event is Change.ACKNOWLEDGED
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
        known = joined(place.known, self._known_of_plume(event, before))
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

    def _known_of_plume(self, event: AlarmEvent, before: Member) -> Extent:
        """What people know of the leak that this sensor sees, unless the sensor itself is news.

        A plume wanders over a zone's sensors, and one unanswered notice covers all that. A further
        sensor is news if people should now look there, or if they have heard nothing for hours.
        Devices with no zone may stand in different buildings, so this does not apply to them.
        """
        is_plume = self.kind is Kind.LEAK and event.zone is not None
        if not is_plume or event.event in _COMES_BACK or before.acknowledged:
            return {}
        known: Extent = {}
        for member, place in self._unanswered():
            if member.zone == event.zone:
                known = joined(known, place.known if member.standing else place.recent(event.time))
        if self.places[event.device].known:
            return known
        is_stale = event.time - self.told_ms > STALE_NEWS_MS
        return {} if is_stale or outgrows(_extent(event), known, _FRINGE) else known

    def _unanswered(self) -> list[tuple[Member, DeviceNews]]:
        """The devices whose latest alarm nobody has acknowledged. Only these can cover another."""
        latest = {member.device: member for member in self.members.values()}
        return [
            (member, self.places[device])
            for device, member in latest.items()
            if device in self.places and not member.acknowledged
        ]

    def _neighbours(
        self, event: AlarmEvent, member: Member, before: Member
    ) -> Iterator[DeviceNews]:
        """The devices whose notices also cover this one: those of its zone that await an answer.

        A leak that people know of, or an alarm that comes back, is covered by notices of any age.
        Gas in a new place, or a limit, is covered only by a notice that has just gone out.
        """
        if self.source and not self.places[event.device].known:
            # The wind has only turned a known source's plume.
            yield from (place for _, place in self._unanswered())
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
        if self.kind is not Kind.LEAK or self.answered:  # A leak has one reminder for each answer.
            self.reminders = member.reminders
        self.told = worst(self.told or event.severity, event.severity)
        self.told_ms, self.answered = event.time, False
        if event.zone not in self.zones:
            self.zones.append(event.zone)
        return News(occasion, event, event.severity)

    def _remind(self, event: AlarmEvent, member: Member) -> News | None:
        """Pass on the first reminder of each round.

        Every alarm of a story is repeated when nobody answers, and one notice covers them all.
        """
        place = self.places.setdefault(event.device, DeviceNews())
        place.known = joined(place.known, {_ALARM: Level(event.severity, 0.0)})
        told = self.told or event.severity
        self.told = worst(told, event.severity)
        if self.told is told and member.reminders <= self.reminders and not self.answered:
            return None
        self.reminders, self.answered = max(self.reminders, member.reminders), False
        return News(Occasion.REMINDER if self.told is told else Occasion.WORSE, event, self.told)


_ALARM = "alarm"
"""Stands for the alarm as a whole, which may be more severe than any of its causes."""


def _extent(event: AlarmEvent) -> Extent:
    return {_ALARM: Level(event.severity, 0.0), **extent_of(event.kind, event.causes)}
