"""What the period's incidents add up to, and how soon they were answered and repaired."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from firedamp.domain.time import Span
from firedamp.reports.period.tables import SITE, Column, Row, Table
from firedamp_schemas.incidents import IncidentRecord, Verdict

_NO_RELEASE = frozenset({Verdict.FALSE, Verdict.HARMLESS})
_NEEDS_NO_REPAIR = frozenset(Verdict) - {Verdict.LEAK}


def to_acknowledge_s(record: IncidentRecord) -> float | None:
    return _after_the_alarm_s(record, record.acknowledged_at)


def to_repair_s(record: IncidentRecord) -> float | None:
    return _after_the_alarm_s(record, record.repaired_at)


def _after_the_alarm_s(record: IncidentRecord, time_ms: int | None) -> float | None:
    return None if time_ms is None else max(time_ms - record.raised_at, 0) / 1000


def response(records: Sequence[IncidentRecord]) -> Table:
    records = [one for one in records if not one.imported]  # Nobody could have answered those.
    repairable = [one for one in records if one.repaired_at or one.verdict not in _NEEDS_NO_REPAIR]
    steps = {
        "acknowledge": list(map(to_acknowledge_s, records)),
        "repair": list(map(to_repair_s, repairable)),
    }
    rows: list[Row] = []
    for step, waits_s in steps.items():
        done_s = [wait_s for wait_s in waits_s if wait_s is not None]
        waits = (median(done_s), max(done_s)) if done_s else (None, None)
        rows.append((step, len(done_s), len(waits_s) - len(done_s), *waits))
    columns = (
        Column("step", "Time to"),
        Column("done", "Done", "count"),
        Column("not_done", "Not done", "count"),
        Column("median_s", "Median", "seconds"),
        Column("longest_s", "Longest", "seconds"),
    )
    return Table(columns, rows)


def by_source(records: Sequence[IncidentRecord], span: Span, now_ms: int) -> Table:
    """Only the part of an incident that lies in the period counts, so that periods add up."""
    groups = defaultdict(list)
    for record in records:
        if record.verdict not in _NO_RELEASE:
            groups[record.site, record.source or record.origin, record.gas or ""].append(record)
    rows: list[Row] = []
    for names, group in groups.items():
        parts = [_part_within(record, span, now_ms) for record in group]
        masses_kg = [mass_kg for _, mass_kg in parts if mass_kg is not None]
        total_kg = sum(masses_kg) if masses_kg else None
        lasted_s = sum(seconds for seconds, _ in parts)
        rows.append((*names, len(group), len(masses_kg), lasted_s, total_kg))
    columns = (
        SITE,
        Column("source", "Source"),
        Column("gas", "Gas"),
        Column("incidents", "Incidents", "count"),
        Column("incidents_with_mass", "With a known mass", "count"),
        Column("duration_s", "Duration", "seconds"),
        Column("mass_kg", "Mass (kg)", "number"),
    )
    return Table(columns, sorted(rows, key=lambda row: (-float(row[-1] or 0), row[:3])))


def _part_within(record: IncidentRecord, span: Span, now_ms: int) -> tuple[float, float | None]:
    """Its seconds and its kilograms."""
    end_ms = now_ms if record.end is None else record.end
    within_ms = max(min(end_ms, span.end_ms) - max(record.start, span.start_ms), 0)
    share = within_ms / (end_ms - record.start) if end_ms > record.start else 1.0
    return within_ms / 1000, None if record.mass_kg is None else share * record.mass_kg
