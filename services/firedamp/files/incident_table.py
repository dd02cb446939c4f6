"""Incidents as CSV, one to a row."""

from collections.abc import Iterable

from firedamp.files.spreadsheets import Cell, as_csv
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.times import to_iso

COLUMNS = (
    *("id", "site", "zone", "start", "end", "source", "latitude", "longitude"),
    *("rate_kg_h", "rate_low_kg_h", "rate_high_kg_h", "mass_kg"),
    *("gas", "origin", "source_probability", "duration_s", "raised_at", "severity", "resembles"),
    *("alarms", "size", "sensors", "first", "strongest", "channel", "peak", "baseline"),
    *("acknowledged_at", "acknowledged_by", "verdict", "cause", "repair", "repaired_at", "notes"),
)


def incidents_as_csv(records: Iterable[IncidentRecord]) -> str:
    return as_csv(COLUMNS, map(_row, records))


def _row(record: IncidentRecord) -> list[Cell]:
    strongest = record.strongest
    cells = record.model_dump(mode="json", include=set(COLUMNS) - {"sensors"}) | {
        "duration_s": None if record.end is None else round((record.end - record.start) / 1000),
        "sensors": "; ".join(sighting.device for sighting in record.sensors),
        "strongest": strongest.device,
        "channel": strongest.channel,
        "peak": strongest.peak,
        "baseline": strongest.baseline,
        "notes": " | ".join(f"{to_iso(one.time)} {one.author}: {one.note}" for one in record.notes),
    }
    return [cells[column] for column in COLUMNS]
