"""The arguments and options that operators' commands share."""

import getpass
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from firedamp.cli.option_groups import option_group
from firedamp.cli.options import BrokerOption, ConfigOption

if TYPE_CHECKING:
    from firedamp.cli.stream_client import Operator

DeviceArgument = Annotated[str, Argument(metavar="SITE/DEVICE", show_default=False)]
AuthorOption = Annotated[
    str | None,
    Option("--author", metavar="NAME", help="For the journal. Default: your login name."),
]
ReasonOption = Annotated[str, Option("--reason", metavar="TEXT", help="For the journal.")]
JsonOption = Annotated[bool, Option("--json", help="Print JSON Lines.")]


def _operator(
    author: AuthorOption = None, broker: BrokerOption = None, config: ConfigOption = None
) -> "Operator":
    from firedamp.cli.stream_client import Operator
    from firedamp.settings import load_settings

    address = load_settings(config, broker=broker).broker_address()
    return Operator(author or getpass.getuser(), address)


with_operator = option_group("operator", _operator)
