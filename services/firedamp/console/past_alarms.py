"""A device's alarms from start to end, pieced together from their events."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from firedamp.domain.phrases import number
from firedamp.domain.time import ALL_TIME, Span
from firedamp.store.base import Store
from firedamp.store.documents import documents_in
from firedamp_schemas.alarms import AlarmEvent, Change, Kind, Severity
from firedamp_schemas.exposures import ChannelPeak, PastExposure
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.names import DeviceKey


@dataclass(frozen=True)
class PastAlarm:
    id: str
    key: DeviceKey
    kind: Kind
    severity: Severity
    """The worst that it has been."""
    start_ms: int
    end_ms: int | None
    summary: str
    channels: frozenset[str] = frozenset()
    ending: str | None = None
    acknowledged_by: str | None = None
    incident: str | None = None
    exposure: PastExposure | None = None
    """What marking it harmless would cover."""

    def overlaps(self, span: Span) -> bool:
        return self.start_ms < span.end_ms and (self.end_ms or span.end_ms) >= span.start_ms


def read_alarm_events(store: Store, device: DeviceKey, span: Span) -> list[AlarmEvent]:
    """Every event of the alarms that touch a span. The others are not even parsed."""
    by_alarm = defaultdict(list)
    for point in store.read_points("alarm_event", ALL_TIME, device._asdict()):
        by_alarm[point.fields.get("id")].append(point)
    return [
        event
        for points in by_alarm.values()
        if points[0].time_ms < span.end_ms
        and (points[-1].time_ms >= span.start_ms or points[-1].fields.get("active"))
        for event in documents_in(points, AlarmEvent)
    ]


def piece_together(stored: Iterable[AlarmEvent], latest: Sequence[AlarmEvent]) -> list[PastAlarm]:
    """`latest` is what the broker holds, which the store may not have yet."""
    by_alarm: dict[str, list[AlarmEvent]] = defaultdict(list)
    for event in (*stored, *latest):
        by_alarm[event.id].append(event)
    going_on = {event.id for event in latest if event.active}
    return [
        _alarm(events, is_going_on=alarm_id in going_on)
        for alarm_id, events in by_alarm.items()
        if any(event.active or event.raised_at is not None for event in events)
    ]


def _alarm(events: list[AlarmEvent], *, is_going_on: bool) -> PastAlarm:
    first = next((event for event in events if event.event is Change.RAISED), events[0])
    cleared = next((event for event in events if event.event is Change.CLEARED), None)
    start_ms = first.raised_at or first.time
    # Commands are timed by the wall clock, so only readings tell how long the gas was there.
    seen_ms = max([start_ms, *(one.time for one in events if one.active and not one.author)])
    end_ms = max(cleared.time, start_ms) if cleared else seen_ms
    answers = (one.author for one in events if one.event is Change.ACKNOWLEDGED)
    return PastAlarm(
        id=first.id,
        key=first.key,
        kind=first.kind,
        severity=max((event.severity for event in events), key=lambda one: one.rank),
        start_ms=start_ms,
        end_ms=None if is_going_on else end_ms,
        summary=first.summary,
        channels=frozenset(c.channel for one in events for c in one.causes if c.channel),
        ending=cleared.summary if cleared else None,
        acknowledged_by=next(answers, None),
        incident=next((one.incident.id for one in reversed(events) if one.incident), None),
        exposure=_exposure(events, (end_ms - start_ms) / 1000) if first.kind is Kind.LEAK else None,
    )


def _exposure(events: list[AlarmEvent], duration_s: float) -> PastExposure | None:
    evidence: list[Any] = [event.evidence for event in events]
    evidence += [other for one in evidence for other in one.get("others", {}).values()]
    responses: dict[str, ChannelPeak] = {}
    for one in evidence:
        channel, baseline = one.get("channel"), one.get("baseline")
        peak = one.get("peak", one.get("value"))
        if None not in (channel, baseline, peak):
            found = ChannelPeak(baseline=baseline, peak=peak)
            responses[channel] = max(
                found,
                responses.get(channel, found),
                key=lambda each: abs(each.peak - each.baseline),
            )
    if not responses or any(one.get("saturated") for one in evidence):
        return None
    # An alarm outlasts its gas. The event that ends it says how long the gas lasted.
    duration_s = max((one["lasted_s"] for one in evidence if "lasted_s" in one), default=duration_s)
    signature = next((one["signature"] for one in reversed(evidence) if "signature" in one), None)
    return PastExposure(channels=responses, duration_s=duration_s, signature=signature)


def found_by_import(
    device: DeviceKey, incidents: Iterable[IncidentRecord], known: Iterable[PastAlarm]
) -> Iterator[PastAlarm]:
    """Imported readings raise no alarm, but the incidents in them are on record."""
    announced = {alarm.incident for alarm in known}
    for record in incidents:
        seen = next((one for one in record.sensors if one.device == device.device), None)
        if seen and record.site == device.site and record.end and record.id not in announced:
            exposure = None
            if seen.channel and seen.baseline is not None and seen.peak is not None:
                exposure = PastExposure(
                    channels={seen.channel: ChannelPeak(baseline=seen.baseline, peak=seen.peak)},
                    duration_s=max(record.end - seen.first_seen, 0) / 1000,
                )
            yield PastAlarm(
                id=record.id,
                key=device,
                kind=Kind.LEAK,
                severity=record.severity,
                start_ms=seen.first_seen,
                end_ms=max(record.end, seen.first_seen),
                summary=f"From an incident's record: {seen.channel} reached {number(seen.peak)}",
                incident=record.id,
                exposure=exposure,
            )
