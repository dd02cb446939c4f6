"""`firedamp report`."""

from pathlib import Path
from typing import Annotated

import typer

from firedamp.cli.options import SettingsLoader, with_service_options


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Operate")(report)


@with_service_options
def report(
    load: SettingsLoader,
    file: Annotated[
        Path, typer.Argument(metavar="OUT.html", help="Its tables go beside it, as OUT-TABLE.csv.")
    ],
    start: Annotated[
        str, typer.Option("--from", metavar="TIME", help="Start here, such as 2027-01-01.")
    ],
    end: Annotated[
        str | None,
        typer.Option("--to", metavar="TIME", help="Stop just before this. Default: now."),
    ] = None,
    timezone: Annotated[
        str, typer.Option(metavar="ZONE", help="For the page, and for times with no offset.")
    ] = "UTC",
) -> None:
    """Write a period's report: incidents, response times, availability, upkeep and alarms."""
    from datetime import UTC

    from firedamp.cli import output_files
    from firedamp.cli.recording_options import span_between, zone_named
    from firedamp.domain.time import now_ms
    from firedamp.reports.period.page import build
    from firedamp.store import open_existing_store

    zone = (timezone and zone_named(timezone)) or UTC
    span, settings = span_between(start, end, zone), load()
    output_files.check_folder(file)
    with open_existing_store(settings) as store:
        built = build(store, settings, span, zone, now_ms())
    output_files.write(file, built.page)
    for name, text in built.tables.items():
        output_files.write(file.with_name(f"{file.stem}-{name}.csv"), text)
