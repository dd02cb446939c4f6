"""`firedamp up`, `ingest` and `stream`."""

from typing import Annotated

import typer

from firedamp.cli.options import SettingsLoader, with_service_options


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Run")(up)
    app.command(rich_help_panel="One service")(ingest)
    app.command(rich_help_panel="One service")(stream)


@with_service_options
def up(
    load: SettingsLoader,
    port: Annotated[
        int, typer.Option(min=0, max=65_535, help="The embedded broker's port, on loopback.")
    ] = 1883,
    console_port: Annotated[int | None, typer.Option(help="The console's port.")] = None,
    mosquitto: Annotated[
        bool, typer.Option(help="Run Mosquitto as the embedded broker, if it is installed.")
    ] = True,
) -> None:
    """Run all the services in one process, for real devices."""
    from firedamp.cli.all_services import all_services
    from firedamp.runtime.one_process import run_in_one_process
    from firedamp.runtime.service import stop_on_signals

    settings = load(console={"port": console_port})
    services = all_services(embedded_broker=not settings.broker)
    run_in_one_process(services, settings, port, stop_on_signals(), use_mosquitto=mosquitto)


@with_service_options
def ingest(load: SettingsLoader) -> None:
    """Store every reading."""
    from firedamp.ingest.service import run
    from firedamp.runtime.service import run_services

    run_services(load(), [run])


@with_service_options
def stream(load: SettingsLoader) -> None:
    """Raise and clear alarms."""
    from firedamp.runtime.service import run_services
    from firedamp.stream.service import run

    run_services(load(), [run])
