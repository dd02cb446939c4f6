"""The `firedamp-edge` command."""

import argparse
import logging
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from firedamp_edge.core import log
from firedamp_edge.core.options import ConfigError
from firedamp_edge.pi.check import check
from firedamp_edge.pi.service import run
from firedamp_edge.pi.settings import Settings

_DEFAULT_CONFIG = Path("/etc/firedamp/edge.toml")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="firedamp-edge", description="Read gas sensors, and deliver every reading to Firedamp."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for action, summary in (
        (run, "Sample and send until stopped."),
        (check, "Read each sensor once, and try the broker."),
    ):
        command = commands.add_parser(action.__name__, help=summary, description=summary)
        command.add_argument(
            "--config",
            type=Path,
            default=_DEFAULT_CONFIG,
            metavar="FILE",
            help="the TOML file (default: %(default)s)",
        )
        command.set_defaults(action=action)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    chosen = _parser().parse_args(arguments)
    # `check` prints its own report; and a driver's errors are logged once by the agent.
    log.write = (lambda line: None) if chosen.action is check else partial(print, flush=True)
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
    try:
        status: int = chosen.action(Settings(chosen.config))
    except ConfigError as error:
        print(f"firedamp-edge: {chosen.config}: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        print(f"firedamp-edge: {cause}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return status
