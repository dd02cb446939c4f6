"""`firedamp up`, `ingest` and `stream`."""

from typing import Annotated

import typer

from firedamp.cli.options import BrokerOption, ConfigOption, DataDirOption, SitesOption, StoreOption


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Run")(up)
    app.command(rich_help_panel="One service")(ingest)
    app.command(rich_help_panel="One service")(stream)


def up(
    port: Annotated[
        int, typer.Option(min=0, max=65_535, help="The embedded broker's port, on loopback.")
    ] = 1883,
    console_port: Annotated[int | None, typer.Option(help="The console's port.")] = None,
    broker: BrokerOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
    sites: SitesOption = None,
) -> None:
    """Run all the services in one process, for real devices."""
    from firedamp.cli.together import run_together
    from firedamp.runtime.service import stop_on_signals
    from firedamp.settings import load_settings

    settings = load_settings(
        config,
        broker=broker,
        store=store,
        data_dir=data_dir,
        sites=sites,
        console={"port": console_port},
    )
    run_together(settings, port, stop_on_signals())


def ingest(
    broker: BrokerOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
    sites: SitesOption = None,
) -> None:
    """Store every reading."""
    from firedamp.ingest.service import run
    from firedamp.runtime.service import run_services
    from firedamp.settings import load_settings

    run_services(
        load_settings(config, broker=broker, store=store, data_dir=data_dir, sites=sites), [run]
    )


def stream(
    broker: BrokerOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
    sites: SitesOption = None,
) -> None:
    """Raise and clear alarms."""
    from firedamp.runtime.service import run_services
    from firedamp.settings import load_settings
    from firedamp.stream.service import run

    run_services(
        load_settings(config, broker=broker, store=store, data_dir=data_dir, sites=sites), [run]
    )
