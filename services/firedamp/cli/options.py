"""The options that commands share."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from firedamp.cli.option_groups import option_group
from firedamp.domain.errors import FiredampError

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400}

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


def parse_seconds(text: str) -> float:
    if not (match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|m|h|d)(?:in)?", text.strip())):
        raise FiredampError(f"expected a duration such as 90s, 30m, 8h or 2d, not {text!r}")
    return float(match[1]) * _SECONDS_IN[match[2]]
