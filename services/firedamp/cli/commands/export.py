"""`firedamp export`."""

from pathlib import Path
from typing import Annotated

import typer

from firedamp.cli.options import ConfigOption, DataDirOption, StoreOption
from firedamp.cli.recording_options import FromOption, ToOption, span_between


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Operate")(export)


def export(
    file: Annotated[Path, typer.Argument(help="A name that ends in .csv or .parquet.")],
    site: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this site. Repeatable.")
    ] = None,
    device: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this DEVICE or SITE/DEVICE. Repeatable."),
    ] = None,
    start: FromOption = None,
    end: ToOption = None,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Write stored readings to a file, which `replay` and `import` read back the same."""
    from collections.abc import Iterator

    from firedamp.cli.progress import progress
    from firedamp.domain.errors import FiredampError
    from firedamp.domain.phrases import counted
    from firedamp.domain.readings import Readings
    from firedamp.files.exporting import write_recording
    from firedamp.settings import load_settings
    from firedamp.store import open_existing_store

    span = span_between(start, end)
    settings = load_settings(config, store=store, data_dir=data_dir)
    with open_existing_store(settings) as opened:
        keys = [key for key in opened.devices() if not site or key.site in site]
        if unknown := set(site or ()) - {key.site for key in keys}:
            raise FiredampError(f"the store has no site {unknown.pop()!r}")
        if device:
            if unknown := set(device) - {name for key in keys for name in (key.device, str(key))}:
                raise FiredampError(f"the store has no device {unknown.pop()!r}")
            keys = [key for key in keys if key.device in device or str(key) in device]

        def batches() -> Iterator[Readings]:
            with progress("Devices", len(keys)) as advance:
                for key in keys:
                    yield from opened.read_readings(key, span)
                    advance(1)

        count = write_recording(file, batches())
    if not count:
        raise FiredampError("the store has no readings in that span, so nothing was written")
    typer.echo(f"Wrote {counted(count, 'reading')} to {file}.")
