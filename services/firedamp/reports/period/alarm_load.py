"""How many alarms operators were given, how soon they answered, and which devices gave most."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from firedamp.domain.time import Span
from firedamp.reports.period.history import PeriodHistory
from firedamp.reports.period.tables import DEVICE, SITE, Column, Row, Table
from firedamp_schemas.alarms import AlarmEvent, Change, Kind
from firedamp_schemas.times import HOUR_MS

_OFFENDERS = 10


@dataclass(slots=True)
class RaisedAlarm:
    raised: AlarmEvent
    cleared_ms: int | None = None
    acknowledged_ms: int | None = None


def raised_in(history: PeriodHistory) -> list[RaisedAlarm]:
    """The period's alarms, except those from test gas or from a device that was out of service."""
    alarms = {
        event.id: RaisedAlarm(event)
        for event in history.events
        if event.event is Change.RAISED
        and event.time < history.span.end_ms
        and not event.out_of_service
    }
    for event in history.events:
        if alarm := alarms.get(event.id):
            if event.event is Change.CLEARED:
                alarm.cleared_ms = event.time
            if event.acknowledged and event.author and alarm.acknowledged_ms is None:
                alarm.acknowledged_ms = event.time
    return list(alarms.values())


def by_hour(alarms: Sequence[RaisedAlarm]) -> Counter[int]:
    """How many were raised in each hour that had any, by the hour's start."""
    return Counter(alarm.raised.time // HOUR_MS * HOUR_MS for alarm in alarms)


def hourly(alarms: Sequence[RaisedAlarm]) -> Table:
    of_kind = [by_hour([one for one in alarms if one.raised.kind is kind]) for kind in Kind]
    columns = [Column(name, None, "count") for name in ("alarms", *Kind)]
    rows = [
        (hour_ms, count, *(counts[hour_ms] for counts in of_kind))
        for hour_ms, count in sorted(by_hour(alarms).items())
    ]
    return Table([Column("hour", None, "time"), *columns], rows)


def by_kind(alarms: Sequence[RaisedAlarm], span: Span) -> Table:
    hours = (span.end_ms - span.start_ms) / HOUR_MS
    groups = {kind.value: [one for one in alarms if one.raised.kind is kind] for kind in Kind}
    rows: list[Row] = []
    for kind, group in (groups | {"all": list(alarms)}).items():
        waits_s = [
            max(alarm.acknowledged_ms - alarm.raised.time, 0) / 1000
            for alarm in group
            if alarm.acknowledged_ms is not None
        ]
        load = len(group), len(group) / hours, max(by_hour(group).values(), default=0)
        waits = (median(waits_s), max(waits_s)) if waits_s else (None, None)
        rows.append((kind, *load, len(waits_s), *waits))
    columns = (
        Column("kind", "Kind"),
        Column("alarms", "Alarms", "count"),
        Column("alarms_per_hour", "An hour", "number"),
        Column("most_in_an_hour", "Busiest hour", "count"),
        Column("acknowledged", "Acknowledged", "count"),
        Column("median_to_acknowledge_s", "Median wait", "seconds"),
        Column("longest_to_acknowledge_s", "Longest wait", "seconds"),
    )
    return Table(columns, rows)


def worst_offenders(alarms: Sequence[RaisedAlarm], span: Span) -> Table:
    groups = defaultdict(list)
    for alarm in alarms:
        groups[alarm.raised.key, alarm.raised.kind.value].append(alarm)
    rows: list[Row] = []
    for key, kind in sorted(groups, key=lambda name: (-len(groups[name]), name))[:_OFFENDERS]:
        group = groups[key, kind]
        active_ms = sum(
            min(alarm.cleared_ms or span.end_ms, span.end_ms) - alarm.raised.time for alarm in group
        )
        share = 100 * len(group) / len(alarms)
        rows.append((*key, kind, len(group), share, active_ms / 1000, group[-1].raised.summary))
    columns = (
        SITE,
        DEVICE,
        Column("kind", "Kind"),
        Column("alarms", "Alarms", "count"),
        Column("share_percent", "Share", "percent"),
        Column("in_alarm_s", "In alarm", "seconds"),
        Column("latest", "The latest said"),
    )
    return Table(columns, rows)
