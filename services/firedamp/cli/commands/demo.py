"""`firedamp demo`."""

from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Run")(demo)


def demo(
    duration: Annotated[
        float | None,
        typer.Option(min=1, metavar="SECONDS", help="Stop after the detector has run this long."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same site.")] = 0,
    console_port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65_535, envvar="FIREDAMP_CONSOLE__PORT", help="The console's port."
        ),
    ] = None,
) -> None:
    """Watch a simulated site, with nothing to set up and nothing left behind."""
    from firedamp.cli.all_services import all_services
    from firedamp.operations.demo import run_demo

    run_demo(all_services(embedded_broker=True), duration, seed, console_port)
