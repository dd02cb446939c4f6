"""The options that commands share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from firedamp.cli.option_groups import option_group

if TYPE_CHECKING:
    from firedamp.settings import Settings

SettingsLoader = Callable[..., "Settings"]
"""Loads the settings under the shared options, and any further overrides that it is given."""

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


def _service_options(
    broker: BrokerOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
    sites: SitesOption = None,
) -> SettingsLoader:
    from firedamp.settings import load_settings

    return partial(
        load_settings, config, broker=broker, store=store, data_dir=data_dir, sites=sites
    )


with_service_options = option_group("load", _service_options)
