"""`firedamp replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firedamp.cli.options import ConfigOption
from firedamp.cli.recording_options import with_recording_options

if TYPE_CHECKING:
    from firedamp.formats.file_options import RecordingOptions


def register(app: typer.Typer) -> None:
    app.command()(replay)


@with_recording_options
def replay(
    file: Annotated[Path, typer.Argument(help="A recording: CSV or Parquet.")],
    recording: "RecordingOptions",
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the alarm events as JSON Lines, and nothing else.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Run the detector over a recording, offline."""
    from firedamp.detection.replay import replay
    from firedamp.formats.recording import read_recording
    from firedamp.settings import load_settings

    settings = load_settings(config)
    inventory = recording.with_roles(settings.load_inventory())
    for event in replay(read_recording(file, recording, inventory), settings.detection, inventory):
        print(event.model_dump_json() if as_json else event.summary)
