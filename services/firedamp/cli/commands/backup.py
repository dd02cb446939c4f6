"""`firedamp backup` and `firedamp restore`."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from firedamp.cli.options import ConfigOption, DataDirOption, StoreOption
from firedamp.domain.errors import FiredampError


class Part(StrEnum):
    FILES = "files"
    STORE = "store"


FoldersOption = Annotated[
    list[str] | None,
    typer.Option("--folder", metavar="NAME=DIR", help="A folder besides the data. Repeatable."),
]


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Operate")(backup)
    app.command(rich_help_panel="Operate")(restore)


def backup(
    target: Annotated[Path, typer.Argument(help="A new ZIP file, or a folder to put one in.")],
    influxdb: Annotated[
        bool, typer.Option(help="Copy InfluxDB too, if that is the store. It takes the longest.")
    ] = True,
    folders: FoldersOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Copy the readings, alarms and records into one file, while the services go on running."""
    from firedamp.operations.backup.archive import back_up
    from firedamp.settings import load_settings

    settings = load_settings(config, store=store, data_dir=data_dir)
    os.nice(10)  # Alarms come first.
    typer.echo(back_up(settings, target, _named(folders), with_influxdb=influxdb))


def restore(
    file: Annotated[Path, typer.Argument(help="What `backup` wrote.")],
    only: Annotated[
        Part | None,
        typer.Option(help="Restore only the folders, or only add the backup's InfluxDB data."),
    ] = None,
    folders: FoldersOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Put a backup into an empty data folder and an empty store."""
    from firedamp.operations.backup import archive
    from firedamp.settings import load_settings

    settings = load_settings(config, store=store, data_dir=data_dir)
    typer.echo(archive.restore(settings, file, _named(folders), only.value if only else None))


def _named(folders: list[str] | None) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for text in folders or []:
        name, _, path = text.partition("=")
        if not (name.isalnum() and path) or name in {"data", *named}:
            raise FiredampError(f"--folder needs NAME=DIR, with a new name, and not {text!r}")
        named[name] = Path(path)
    return named
