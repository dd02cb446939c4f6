"""Follows the alarms that wait for an answer, so that each tier of targets is told in its time."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from pydantic import BaseModel

from firedamp_schemas.alarms import AlarmEvent


class Call(BaseModel):
    """An alarm that nobody has acknowledged."""

    story: str
    since_ms: int
    event: AlarmEvent


class Escalation:
    """There is one call for each device and kind of alarm.

    Its clock goes on while an unanswered alarm ends and returns within one story, so that gas
    which comes in puffs reaches every tier too.
    """

    def __init__(self, calls: Mapping[str, Call]) -> None:
        self.calls = dict(calls)
        self._offered_s: dict[str, float] = {}
        """The last tier that each call has been offered to since it changed."""

    def note(self, event: AlarmEvent, story: str, now_ms: int) -> str | None:
        """Return the key of the call that began, changed or ended."""
        key = f"{event.key} {event.kind}"
        before = self.calls.pop(key, None)
        self._offered_s.pop(key, None)
        if event.acknowledged or event.suppressed or not (event.standing or before):
            return key if before else None
        since_ms = before.since_ms if before and before.story == story else now_ms
        self.calls[key] = Call(story=story, since_ms=since_ms, event=event)
        return key

    def keep_only(self, alarms: Iterable[AlarmEvent]) -> list[str]:
        """Drop the calls of alarms that no longer exist, and return their keys."""
        ids = {alarm.id for alarm in alarms}
        gone = [key for key, call in self.calls.items() if call.event.id not in ids]
        for key in gone:
            del self.calls[key]
        return gone

    def offer_again(self) -> None:
        self._offered_s.clear()

    def due(self, tiers_s: Collection[float], now_ms: int) -> Iterator[tuple[Call, float]]:
        """The standing calls that have reached a further tier, worst first, with their wait."""
        for key, call in sorted(self.calls.items(), key=lambda item: -item[1].event.severity.rank):
            waited_s = (now_ms - call.since_ms) / 1000
            reached_s = max((tier for tier in tiers_s if tier <= waited_s), default=0.0)
            if call.event.standing and reached_s > self._offered_s.get(key, 0.0):
                self._offered_s[key] = reached_s
                yield call, waited_s
