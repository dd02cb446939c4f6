"""The arguments and options that operators' commands share."""

from typing import Annotated

from typer import Argument, Option

DeviceArgument = Annotated[str, Argument(metavar="SITE/DEVICE", show_default=False)]
AuthorOption = Annotated[
    str | None,
    Option("--author", metavar="NAME", help="For the journal. Default: your login name."),
]
ReasonOption = Annotated[str, Option("--reason", metavar="TEXT", help="For the journal.")]
JsonOption = Annotated[bool, Option("--json", help="Print JSON Lines.")]
