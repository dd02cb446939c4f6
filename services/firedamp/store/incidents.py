"""Incidents in the store: one point each, which is written again whenever the record changes."""

from collections.abc import Sequence

from firedamp.alarms.incidents import wording
from firedamp.domain.points import FieldValue, Point
from firedamp.domain.time import ALL_TIME, Span
from firedamp.store.base import Store
from firedamp.store.documents import documents_in
from firedamp_schemas.incidents import IncidentRecord

MEASUREMENT = "incident"


def incident_point(record: IncidentRecord) -> Point:
    """An incident's point, timed at its first alarm because the estimate of its start may move.

    A store cannot unset a field, so each is always written, as empty text where it is unknown.
    """
    texts = {
        "zone": record.zone,
        "lasted": wording.lasted(record),
        "strongest": record.strongest.device,
        "peak": wording.peak(record.strongest),
        "source": wording.source(record),
        "rate": wording.rate(record),
        "mass": wording.mass(record),
        "verdict": wording.verdict(record),
        "cause": record.cause,
    }
    fields: dict[str, FieldValue] = {name: text or "" for name, text in texts.items()}
    fields |= {
        "start_ms": record.start,
        "end_ms": ALL_TIME.end_ms if record.end is None else record.end,
        "severity": record.severity.value,
        "size": record.size,
        "json": record.model_dump_json(),
    }
    return Point(MEASUREMENT, {"site": record.site, "id": record.id}, record.raised_at, fields)


def read_incidents(
    store: Store, span: Span = ALL_TIME, sites: Sequence[str] = ()
) -> list[IncidentRecord]:
    """The incidents that overlap a span, at these sites or at all, in order of their starts."""
    points = (
        point
        for point in store.read_points(MEASUREMENT)
        if (not sites or point.tags.get("site") in sites) and _overlaps(point, span)
    )
    return sorted(documents_in(points, IncidentRecord), key=lambda one: (one.start, one.id))


def find_incident(store: Store, incident_id: str) -> IncidentRecord | None:
    points = store.read_points(MEASUREMENT, tags={"id": incident_id})
    return next(documents_in(reversed(points), IncidentRecord), None)


def _overlaps(point: Point, span: Span) -> bool:
    start_ms, end_ms = (float(point.fields.get(name, 0)) for name in ("start_ms", "end_ms"))
    return start_ms < span.end_ms and end_ms >= span.start_ms
