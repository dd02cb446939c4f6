"""`firedamp incidents`."""

from typing import Annotated

import typer

from firedamp.cli.operator_options import AuthorOption, JsonOption
from firedamp.cli.options import SettingsLoader, with_service_options
from firedamp.cli.recording_options import FromOption, ToOption, span_between

_VERDICTS = "leak, venting, test, harmless or false"
IdArgument = Annotated[
    str, typer.Argument(metavar="ID", help="From the list. Its first characters are enough.")
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="List releases of gas, and record verdicts.", no_args_is_help=True)
    group.command("list")(list_incidents)
    group.command()(show)
    group.command()(review)
    app.add_typer(group, name="incidents", rich_help_panel="Operate")


@with_service_options
def list_incidents(
    load: SettingsLoader,
    start: FromOption = None,
    end: ToOption = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with every column.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the incidents in the store, oldest first."""
    from firedamp.cli import incident_listings
    from firedamp.operations import incident_lookup

    if as_csv and as_json:
        raise typer.BadParameter("choose one of --csv and --json")
    records = incident_lookup.read(load(), span_between(start, end))
    incident_listings.print_list(records, as_csv=as_csv, as_json=as_json)


@with_service_options
def show(
    load: SettingsLoader,
    incident: IdArgument,
    as_json: JsonOption = False,
) -> None:
    """Print an incident's whole record."""
    from firedamp.cli import incident_listings
    from firedamp.operations import incident_lookup

    incident_listings.print_one(incident_lookup.find(load(), incident), as_json=as_json)


@with_service_options
def review(
    load: SettingsLoader,
    incident: IdArgument,
    verdict: Annotated[str | None, typer.Option(metavar="WORD", help=f"{_VERDICTS}.")] = None,
    cause: Annotated[str | None, typer.Option(metavar="TEXT", help="Why it happened.")] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Joins earlier notes.")] = None,
    repair: Annotated[str | None, typer.Option(metavar="TEXT", help="What was done.")] = None,
    repaired_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the repair was made. Default: now.")
    ] = None,
    author: AuthorOption = None,
) -> None:
    """Add a verdict, a cause, a note or the repair to an incident of any age."""
    import getpass

    from firedamp.cli.recording_options import time_of
    from firedamp.cli.stream_client import Operator
    from firedamp.operations import incident_lookup

    settings = load()
    record = incident_lookup.find(settings, incident)
    Operator(author or getpass.getuser(), settings.broker_address()).order(
        f"{record.site}/_site",
        action="review",
        incident=record.id,
        verdict=verdict,
        cause=cause,
        note=note,
        repair=repair,
        repaired_at=time_of("--repaired-at", repaired_at) if repaired_at else None,
    )
    incident_lookup.wait_for_review(settings, record)
