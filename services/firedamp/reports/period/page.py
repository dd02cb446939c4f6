"""Builds the period report: one page that needs no script, and its tables as CSV."""

import math
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, tzinfo
from statistics import fmean

from firedamp.alarms.incidents import wording
from firedamp.domain import phrases
from firedamp.domain.errors import FiredampError
from firedamp.domain.time import Span
from firedamp.files.incident_table import incidents_as_csv
from firedamp.reports import pages
from firedamp.reports.period import alarm_load, availability, releases, upkeep
from firedamp.reports.period.history import read_history
from firedamp.settings import Settings
from firedamp.store.base import Store
from firedamp_schemas.times import DAY_MS, HOUR_MS

_MOST_BARS = 750
"""A month has a bar for each hour."""


@dataclass(frozen=True)
class PeriodReport:
    page: str
    tables: dict[str, str]
    """The text of each CSV file, by the table's name."""


def build(store: Store, settings: Settings, span: Span, zone: tzinfo, now_ms: int) -> PeriodReport:
    """Build the report.

    It ends now at the latest, since the future would count against availability.
    """
    if span.start_ms >= now_ms:
        raise FiredampError("the period has not begun yet")
    span = span._replace(end_ms=min(span.end_ms, now_ms))
    history = read_history(store, settings.load_inventory(), span, settings.sites)
    alarms, devices = alarm_load.raised_in(history), availability.measure(history)
    tables = {
        "sources": releases.by_source(history.incidents, span, now_ms),
        "response": releases.response(history.incidents),
        "alarms": alarm_load.by_kind(alarms, span),
        "alarms-by-hour": alarm_load.hourly(alarms),
        "offenders": alarm_load.worst_offenders(alarms, span),
        "availability": availability.table(history, devices),
        "upkeep": upkeep.table(history),
    }
    files = {"incidents": incidents_as_csv(history.incidents)}
    files |= {name: table.as_csv() for name, table in tables.items()}

    retention_ms = DAY_MS * (settings.retention_days or math.inf)
    environment = pages.templates(__package__)
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters.update(
        number=phrases.number,
        duration=phrases.duration,
        counted=phrases.counted,
        percent=_percent,
        moment=lambda time_ms: f"{datetime.fromtimestamp(time_ms / 1000, zone):%Y-%m-%d %H:%M}",
        base64=lambda text: b64encode(text.encode()).decode(),
    )
    page = environment.get_template("period.html").render(
        span=span,
        zone=zone,
        now_ms=now_ms,
        sites=sorted({key.site for key in history.heard} | {one.site for one in history.incidents}),
        incidents=history.incidents,
        alarms=len(alarms),
        bars=_bars(alarm_load.by_hour(alarms), span),
        devices=len(devices),
        available_percent=fmean(each.percent for each in devices) if devices else None,
        step_s=history.step_ms / 1000,
        readings_were_deleted=span.start_ms < now_ms - retention_ms,
        tables=tables,
        files=files,
        wording=wording,
        releases=releases,
    )
    return PeriodReport(page, files)


def _percent(percent: float) -> str:
    """A percentage that is rounded down, so that only what is whole shows as 100%."""
    return f"{math.floor(round(10 * percent, 6)) / 10:g}%"


def _bars(by_hour: Mapping[int, int], span: Span) -> list[int]:
    """Alarms in each hour. In a long period, a bar shows the busiest of several hours."""
    first_hour = span.start_ms // HOUR_MS
    hours = math.ceil(span.end_ms / HOUR_MS) - first_hour
    hours_in_a_bar = math.ceil(hours / _MOST_BARS)
    bars: Counter[int] = Counter()
    for hour_ms, count in by_hour.items():
        bar = (hour_ms // HOUR_MS - first_hour) // hours_in_a_bar
        bars[bar] = max(bars[bar], count)
    return [bars[bar] for bar in range(math.ceil(hours / hours_in_a_bar))]
