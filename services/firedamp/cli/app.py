"""The entry point: gathers the commands, and turns expected failures into one line."""

import importlib
import logging
import pkgutil
import sys

import typer

from firedamp import ADVISORY
from firedamp.cli import commands
from firedamp.errors import FiredampError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Leak, drift and fault alarms for a network of gas sensors.",
        epilog=ADVISORY,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # Rich tracebacks can show variables, and so secrets.
    )
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("firedamp").setLevel(logging.INFO)
    try:
        build_app()(prog_name="firedamp")
    except FiredampError as error:
        sys.exit(f"firedamp: {error}")
