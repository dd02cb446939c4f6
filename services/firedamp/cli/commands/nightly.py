"""`firedamp nightly`."""

from typing import Annotated

import typer

from firedamp.cli.options import SettingsLoader, with_service_options
from firedamp.cli.recording_options import FromOption, ToOption, span_between


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="One service")(nightly)


@with_service_options
def nightly(
    load: SettingsLoader,
    once: Annotated[
        bool, typer.Option("--once", help="Run now and exit. --from and --to imply this.")
    ] = False,
    start: FromOption = None,
    end: ToOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Compute on this Dask cluster.")
    ] = None,
) -> None:
    """Re-cluster history each night: quality metrics, drift, gas signatures and a report."""
    from firedamp.nightly.service import run, run_once
    from firedamp.runtime.service import run_services

    span = span_between(start, end) if start or end else None
    settings = load(nightly={"scheduler": scheduler})
    if once or span:
        print("\n".join(run_once(settings, span)))
    else:
        run_services(settings, [run])
