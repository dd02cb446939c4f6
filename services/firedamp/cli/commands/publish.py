"""`firedamp publish`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firedamp.cli.options import BrokerOption, ConfigOption
from firedamp.cli.recording_options import with_recording_options

if TYPE_CHECKING:
    from firedamp.files.options import RecordingOptions


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Send readings")(publish)


@with_recording_options
def publish(
    file: Annotated[Path, typer.Argument(help="The recording.")],
    recording: "RecordingOptions",
    broker: BrokerOption = None,
    config: ConfigOption = None,
) -> None:
    """Send a recording, with its own times, and wait until all of it is on the sink's disk."""
    from itertools import chain

    from firedamp.bus.sender import Sender
    from firedamp.cli.progress import progress
    from firedamp.files.recording import read_recording
    from firedamp.settings import load_settings

    settings = load_settings(config, broker=broker)
    batches = read_recording(file, recording, recording.with_roles(settings.load_inventory()))
    first = next(batches)
    sites = sorted({key.site for key in first.devices})
    sent = 0
    with (
        progress("Readings with a receipt") as advance,
        Sender(settings.broker_address(), sites, on_receipt=advance) as sender,
    ):
        for batch in chain([first], batches):
            sender.send(batch)
            sent += len(batch)
        sender.finish()
    typer.echo(f"Published {sent:,} readings; each has its receipt.")
