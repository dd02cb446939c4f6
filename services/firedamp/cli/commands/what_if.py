"""`firedamp what-if`."""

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
from firedamp.domain.errors import FiredampError


def register(app: typer.Typer) -> None:
    app.command("what-if", rich_help_panel="Operate")(what_if)


def what_if(
    proposed: Annotated[
        Path | None,
        typer.Argument(metavar="[PROPOSED.toml]", help="A changed copy of the settings file."),
    ] = None,
    sensitivity: Annotated[
        float | None, typer.Option(help="Try this value for detection.sensitivity.")
    ] = None,
    site: OnlySitesOption = None,
    device: OnlyDevicesOption = None,
    start: FromOption = None,
    end: ToOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Show the alarms that changed settings would have gained and lost on stored readings."""
    from firedamp.cli import listings
    from firedamp.cli.progress import progress
    from firedamp.operations.exporting import choose_devices
    from firedamp.operations.what_if import compare
    from firedamp.settings import load_settings
    from firedamp.store import open_existing_store

    if proposed is None and sensitivity is None:
        raise FiredampError("name a changed settings file, or give --sensitivity")
    span = span_between(start, end)
    present = load_settings(config, store=store, data_dir=data_dir)
    changed = load_settings(proposed or config, detection={"sensitivity": sensitivity})
    with open_existing_store(present) as opened:
        keys = choose_devices(opened, site or (), device or ())
        with progress("Devices", len(keys)) as advance:
            difference = compare(opened, keys, span, (present, changed), advance)
    listings.print_difference(difference)
    if sensitivity is not None:
        typer.echo("Any zone, device or channel that has a sensitivity of its own has kept it.")
