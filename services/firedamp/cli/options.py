"""The options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

_SHARED = "Shared options"

BrokerOption = Annotated[
    str | None,
    Option(
        "--broker", metavar="URL", help="mqtt://HOST:PORT, or mqtts://.", rich_help_panel=_SHARED
    ),
]
StoreOption = Annotated[
    str | None,
    Option(
        "--store",
        metavar="URL",
        help="InfluxDB, as http://HOST:PORT/DATABASE. Default: SQLite in the data folder.",
        rich_help_panel=_SHARED,
    ),
]
DataDirOption = Annotated[
    Path | None,
    Option(
        "--data-dir",
        metavar="DIR",
        help="Where state is kept. Default: ./firedamp-data.",
        rich_help_panel=_SHARED,
    ),
]
ConfigOption = Annotated[
    Path | None,
    Option(
        "--config",
        metavar="FILE",
        help="The settings file. Default: ./firedamp.toml, if there is one.",
        rich_help_panel=_SHARED,
    ),
]
SitesOption = Annotated[
    str | None,
    Option("--sites", metavar="A,B", help="Serve only these sites.", rich_help_panel=_SHARED),
]
