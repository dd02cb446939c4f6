"""`firedamp nightly`."""

from typing import Annotated

import typer

from firedamp.cli.options import BrokerOption, ConfigOption, DataDirOption, SitesOption, StoreOption
from firedamp.cli.recording_options import FromOption, ToOption, span_between


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="One service")(nightly)


def nightly(
    once: Annotated[
        bool, typer.Option("--once", help="Run now and exit. --from and --to imply this.")
    ] = False,
    start: FromOption = None,
    end: ToOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Compute on this Dask cluster.")
    ] = None,
    broker: BrokerOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
    sites: SitesOption = None,
) -> None:
    """Re-cluster history each night: quality metrics, drift, gas signatures and a report."""
    from firedamp.nightly.service import run, run_once
    from firedamp.runtime.service import run_services
    from firedamp.settings import load_settings

    span = span_between(start, end) if start or end else None
    settings = load_settings(
        config,
        broker=broker,
        store=store,
        data_dir=data_dir,
        sites=sites,
        nightly={"scheduler": scheduler},
    )
    if once or span:
        print("\n".join(run_once(settings, span)))
    else:
        run_services(settings, [run])
