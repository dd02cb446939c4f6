"""`firedamp replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firedamp.cli.options import ConfigOption
from firedamp.cli.recording_options import with_recording_options

if TYPE_CHECKING:
    from firedamp.files.options import RecordingOptions


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Files")(replay)


@with_recording_options
def replay(
    file: Annotated[Path, typer.Argument(help="A recording: CSV or Parquet.")],
    recording: "RecordingOptions",
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the alarm events as JSON Lines, and nothing else.")
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="OUT.html", help="Write a page with signals, baselines and alarms."),
    ] = None,
    incidents: Annotated[
        Path | None,
        typer.Option(metavar="OUT.csv", help="Write the incidents: when, where and how much."),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Run the detector over a recording, offline."""
    from firedamp.cli import replaying
    from firedamp.settings import load_settings

    replaying.run(file, recording, load_settings(config), as_json, report, incidents)
