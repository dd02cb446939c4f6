"""Prints incidents for `firedamp incidents`."""

import sys
from collections.abc import Iterator, Sequence

import typer

from firedamp.alarms.incidents import wording
from firedamp.cli.terminal import moment, print_table
from firedamp.domain.phrases import aligned, counted, number
from firedamp.domain.text import printable
from firedamp.files.incident_table import incidents_as_csv
from firedamp_schemas.incidents import IncidentRecord


def print_list(records: Sequence[IncidentRecord], *, as_csv: bool, as_json: bool) -> None:
    if as_csv:
        sys.stdout.buffer.write(incidents_as_csv(records).encode())
    elif as_json:
        for record in records:
            typer.echo(record.model_dump_json())
    elif not records:
        typer.echo("No incident is on record there and then.")
    else:
        header = ("ID", "WHERE", "START", "LASTED", "MOST AT", "PEAK", "SOURCE", "MASS", "VERDICT")
        print_table(header, map(_row, records))


def _row(record: IncidentRecord) -> tuple[str | None, ...]:
    return (
        record.id,
        wording.place(record),
        moment(record.start),
        wording.lasted(record),
        record.strongest.device,
        wording.peak(record.strongest),
        wording.source(record),
        wording.mass(record),
        wording.verdict(record),
    )


def print_one(record: IncidentRecord, *, as_json: bool) -> None:
    if as_json:
        typer.echo(record.model_dump_json())
        return
    for line in aligned([(label, printable(text)) for label, text in _facts(record) if text]):
        typer.echo(line)
    typer.echo()
    rows = [
        (one.device, moment(one.first_seen), one.alarms, wording.peak(one), number(one.baseline))
        for one in record.sensors
    ]
    print_table(("DEVICE", "FIRST SEEN", "ALARMS", "PEAK", "BASELINE"), rows)


def _facts(record: IncidentRecord) -> Iterator[tuple[str, str | None]]:
    yield "Incident", record.id
    yield "Where", wording.place(record)
    yield "Start", moment(record.start)
    yield "End", "it goes on" if record.end is None else moment(record.end)
    yield "Lasted", None if record.end is None else wording.lasted(record)
    yield "Raised", f"{moment(record.raised_at)}, and of {record.severity} severity at its worst"
    if record.acknowledged_at is not None:
        yield "Acknowledged", f"{moment(record.acknowledged_at)} by {record.acknowledged_by}"
    yield "Seen by", f"{counted(record.size, 'device')}, first by {record.first}"
    yield "Resembles", record.resembles
    yield "Source", wording.source(record) or "unknown"
    yield "Rate", wording.rate(record) or "unknown"
    yield "Mass", wording.mass(record) or "unknown"
    yield "Verdict", wording.verdict(record) or "none yet"
    yield "Cause", record.cause
    yield "Repair", record.repair
    yield "Repaired", None if record.repaired_at is None else moment(record.repaired_at)
    for review in record.notes:
        yield "Note", f"{moment(review.time)} {review.author}: {review.note}"
