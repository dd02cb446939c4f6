"""Runs `firedamp replay`: prints its events, and writes the files that were asked for."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from firedamp.alarms.replay import replay
from firedamp.cli import output_files
from firedamp.cli.progress import progress
from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.files.incident_table import incidents_as_csv
from firedamp.files.recording import RecordingOptions, read_recording
from firedamp.reports.replay.summary import coverage_lines, summary_lines
from firedamp.reports.replay.tally import Tally
from firedamp.runtime.compiling import load_detector
from firedamp.settings import Settings
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.plans import SitePlan
from firedamp_schemas.times import to_iso


def run(
    file: Path,
    options: RecordingOptions,
    settings: Settings,
    as_json: bool,
    report: Path | None,
    incidents: Path | None,
) -> None:
    for option, path in (("--report", report), ("--incidents", incidents)):
        if path:
            output_files.check_folder(path)
            if path.exists() and file.exists() and path.samefile(file):
                raise FiredampError(f"{option} would overwrite the recording {file}")
    inventory, tally = options.with_roles(settings.load_inventory()), Tally()
    plans: list[SitePlan] = []
    with progress("Readings") as advance:
        batches = tally.passing(_counted(read_recording(file, options, inventory), advance))
        first = list(islice(batches, 1))  # A bad file is refused before anything is compiled.
        load_detector()
        batches = chain(first, batches)
        for event in replay(
            batches, settings.detection, inventory, tally.incidents.extend, plans.extend
        ):
            tally.add(event)
            print(event.model_dump_json() if as_json else _line(event))
    print(
        *(line for plan in plans for line in coverage_lines(plan)),
        *summary_lines(tally, inventory, settings.detection),
        sep="\n",
        file=sys.stderr if as_json else sys.stdout,
    )
    if incidents:
        output_files.write(incidents, incidents_as_csv(tally.incidents))
    if report:
        _write_report(report, file, options, settings, inventory, tally)


def _counted(batches: Iterable[Readings], advance: Callable[[int], None]) -> Iterator[Readings]:
    for batch in batches:
        yield batch
        advance(len(batch))


def _line(event: AlarmEvent) -> str:
    what = f"{event.kind} {event.event}"
    return f"{to_iso(event.time)}  {event.key}  {what:15}  {event.severity:8}  {event.summary}"


def _write_report(
    report: Path,
    file: Path,
    options: RecordingOptions,
    settings: Settings,
    inventory: Inventory,
    tally: Tally,
) -> None:
    from firedamp.reports.replay.page import render

    # The first pass over the file has already printed these notes.
    logging.getLogger("firedamp.files").setLevel(logging.ERROR)
    with progress("Charts", tally.readings) as advance:
        batches = _counted(read_recording(file, options, inventory), advance)
        page = render(file.name, tally, batches, settings.detection, inventory)
    output_files.write(report, page)
