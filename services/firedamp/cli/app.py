"""The entry point: gathers the commands, and turns expected failures into one line."""

import io
import logging
import sys
from typing import Annotated

import typer

from firedamp import ADVISORY
from firedamp.cli.commands import (
    account,
    alarms,
    backup,
    cluster,
    console,
    demo,
    device,
    discover,
    doctor,
    export,
    import_,
    incidents,
    nightly,
    publish,
    rejected,
    replay,
    report,
    services,
    simulate,
    stack,
    what_if,
)
from firedamp.domain.errors import FiredampError

# In the order of the help page.
_COMMANDS = (
    demo,
    services,
    nightly,
    console,
    simulate,
    publish,
    replay,
    what_if,
    cluster,
    import_,
    export,
    backup,
    report,
    alarms,
    incidents,
    device,
    account,
    discover,
    rejected,
    doctor,
    stack,
)


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Leak, drift and fault alarms for a network of gas sensors.",
        epilog=ADVISORY,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # Rich tracebacks can show variables, and so secrets.
    )
    app.callback()(_top_level)
    for module in _COMMANDS:
        module.register(app)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"firedamp {version('firedamp')}")
        raise typer.Exit


def _top_level(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Holds the options that come before a command."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Names may be in any script, whatever the locale.
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("firedamp").setLevel(logging.INFO)
    try:
        build_app()(prog_name="firedamp")
    except FiredampError as error:
        sys.exit(f"firedamp: {error}")
