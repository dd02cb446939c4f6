"""For how much of the period each device could have raised a gas alarm, and why not otherwise."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firedamp.alarms.commands import USUAL_TEST_S
from firedamp.domain.text import natural_order
from firedamp.domain.time import ALL_TIME, Span
from firedamp.reports.period.history import Deed, PeriodHistory
from firedamp.reports.period.tables import DEVICE, SITE, Column, Row, Table
from firedamp_schemas.alarms import AlarmEvent, Kind, Severity
from firedamp_schemas.commands import Action
from firedamp_schemas.names import DeviceKey

_MISSED_INTERVALS = 3
"""Fewer missed intervals than this are no gap, as for the `silent` fault."""
_ENDS_A_TEST = frozenset({Action.BUMP_TEST, Action.CALIBRATE})
_RETURNS = frozenset({Action.IN_SERVICE, Action.FORGET})
_COLUMNS = (
    SITE,
    DEVICE,
    Column("name", "Name"),
    Column("zone", "Zone"),
    Column("available_percent", "Available", "percent"),
    Column("out_of_service_s", "Out of service", "seconds"),
    Column("no_readings_s", "No readings", "seconds"),
    Column("in_fault_s", "In fault", "seconds"),
)


@dataclass(frozen=True)
class Availability:
    """Time that was lost for several reasons counts once, under the first of them."""

    device: DeviceKey
    percent: float
    out_of_service_s: float
    no_readings_s: float
    in_fault_s: float


def measure(history: PeriodHistory) -> list[Availability]:
    """The least available device comes first."""
    deeds, faults = defaultdict(list), defaultdict(list)
    for deed in history.deeds:
        deeds[deed.device].append(deed)
    for event in (*history.earlier_faults, *history.events):
        if event.kind is Kind.FAULT:
            faults[event.key].append(event)
    span, found = history.span, []
    for key, steps in history.heard.items():
        profile = history.inventory.device(key)
        interval_s = profile.interval_s if profile else None
        aside = list(_set_aside(deeds[key]))
        unheard = aside + _gaps(steps, history.step_ms, interval_s, span)
        lost = unheard + list(_in_fault(faults[key]))
        totals = [_covered_ms(spans, span) for spans in (aside, unheard, lost)]
        percent = 100 * (1 - totals[-1] / (span.end_ms - span.start_ms))
        found.append(Availability(key, percent, *(np.diff([0, *totals]) / 1000).tolist()))
    return sorted(found, key=lambda each: (each.percent, natural_order(str(each.device))))


def table(history: PeriodHistory, devices: Iterable[Availability]) -> Table:
    rows: list[Row] = []
    for each in devices:
        profile = history.inventory.device(each.device)
        listed = (profile.name, profile.zone) if profile else (None, None)
        lost = each.out_of_service_s, each.no_readings_s, each.in_fault_s
        rows.append((*each.device, *listed, each.percent, *lost))
    return Table(_COLUMNS, rows)


def _set_aside(deeds: Iterable[Deed]) -> Iterator[Span]:
    """Out of service by order, or under test until the test is recorded or its time is up."""
    out: Span | None = None
    test: Span | None = None
    for time_ms, _, command, _ in deeds:
        if command.performed_at is not None:  # A backdated record ends no test.
            continue
        action = command.action
        if out and action in {Action.OUT_OF_SERVICE, *_RETURNS}:
            yield out._replace(end_ms=min(out.end_ms, time_ms))
            out = None
        if test and action in {Action.START_TEST, *_ENDS_A_TEST, *_RETURNS}:
            yield test._replace(end_ms=min(test.end_ms, time_ms))
            test = None
        if action is Action.OUT_OF_SERVICE:
            out = Span(time_ms, ALL_TIME.end_ms)
        elif action is Action.START_TEST:
            test = Span(time_ms, time_ms + round(1000 * (command.duration_s or USUAL_TEST_S)))
    yield from filter(None, (out, test))


def _gaps(
    steps: NDArray[np.int64], step_ms: int, interval_s: float | None, span: Span
) -> list[Span]:
    """The gaps between readings.

    Each reading covers one interval, which is the listed one or else the device's usual one.
    """
    if not len(steps):
        return [span]
    if interval_s:
        interval_ms = max(round(1000 * interval_s), step_ms)
    else:
        interval_ms = int(np.median(np.diff(steps))) if len(steps) > 1 else step_ms
    starts = np.append(span.start_ms, steps + interval_ms)
    ends = np.append(steps, span.end_ms)
    long = ends - starts > (_MISSED_INTERVALS - 1) * interval_ms
    return list(map(Span, starts[long].tolist(), ends[long].tolist()))


def _in_fault(events: Iterable[AlarmEvent]) -> Iterator[Span]:
    """A fault of low severity is in a channel that raises no gas alarms."""
    since_ms = None
    for event in events:
        if event.active and event.severity is not Severity.LOW:
            since_ms = event.time if since_ms is None else since_ms
        elif since_ms is not None:
            yield Span(since_ms, event.time)
            since_ms = None
    if since_ms is not None:
        yield Span(since_ms, ALL_TIME.end_ms)


def _covered_ms(spans: Iterable[Span], within: Span) -> int:
    covered_ms, reached_ms = 0, within.start_ms
    for start_ms, end_ms in sorted(spans):
        covered_ms += max(min(end_ms, within.end_ms) - max(start_ms, reached_ms), 0)
        reached_ms = max(reached_ms, end_ms)
    return covered_ms
