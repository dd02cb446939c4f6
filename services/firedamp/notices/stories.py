"""Sorts alarms into stories. The alarms of one story share their notices."""

from collections.abc import Iterable

from firedamp.notices.news import News, Story
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.times import DAY_MS

REMEMBER_ENDED_MS = DAY_MS
LIKELY = 0.8
"""A source is named only from this probability on, since people will walk to it."""


class Stories:
    """The leak alarms of an incident are one story, and the limits that they trip are another.

    Any other alarm is a story by itself.
    """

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
