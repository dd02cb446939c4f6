"""`firedamp export`."""

from pathlib import Path
from typing import Annotated

import typer

from firedamp.cli.options import ConfigOption, DataDirOption, StoreOption
from firedamp.cli.recording_options import (
    FromOption,
    OnlyDevicesOption,
    OnlySitesOption,
    ToOption,
    span_between,
)


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Operate")(export)


def export(
    file: Annotated[Path, typer.Argument(help="A name that ends in .csv or .parquet.")],
    site: OnlySitesOption = None,
    device: OnlyDevicesOption = None,
    start: FromOption = None,
    end: ToOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Write stored readings to a file, which `replay` and `import` read back the same."""
    from firedamp.cli.progress import progress
    from firedamp.domain.phrases import counted
    from firedamp.operations.exporting import choose_devices, export_readings
    from firedamp.settings import load_settings
    from firedamp.store import open_existing_store

    span = span_between(start, end)
    settings = load_settings(config, store=store, data_dir=data_dir)
    with open_existing_store(settings) as opened:
        keys = choose_devices(opened, site or (), device or ())
        with progress("Devices", len(keys)) as advance:
            count = export_readings(opened, keys, span, file, advance)
    typer.echo(f"Wrote {counted(count, 'reading')} to {file}.")
