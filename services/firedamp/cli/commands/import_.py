"""`firedamp import`."""

from typing import TYPE_CHECKING, Annotated

import typer

from firedamp.cli.options import ConfigOption, DataDirOption, StoreOption
from firedamp.cli.progress import progress
from firedamp.cli.recording_options import (
    FromOption,
    ToOption,
    span_between,
    with_recording_options,
)

if TYPE_CHECKING:
    from firedamp.files.options import RecordingOptions
    from firedamp.operations.importing import Seeder
    from firedamp.operations.incident_history import IncidentHistory
    from firedamp.settings import Settings


def register(app: typer.Typer) -> None:
    app.command("import", rich_help_panel="Operate")(import_history)


@with_recording_options
def import_history(
    source: Annotated[
        str, typer.Argument(help="A CSV or Parquet file, or InfluxDB as http://HOST:PORT/DATABASE.")
    ],
    recording: "RecordingOptions",
    measurement: Annotated[
        str | None, typer.Option(metavar="NAME", help="The InfluxDB measurement to read.")
    ] = None,
    start_time: FromOption = None,
    end_time: ToOption = None,
    seed: Annotated[bool, typer.Option(help="Learn baselines from the history.")] = True,
    incidents: Annotated[bool, typer.Option(help="Record the incidents in the history.")] = True,
    store: StoreOption = None,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Load history into the store, learn baselines and record incidents. Nobody is notified."""
    from firedamp.operations.importing import load, read_history
    from firedamp.settings import load_settings

    settings = load_settings(config, store=store, data_dir=data_dir)
    batches = read_history(source, measurement, recording, span_between(start_time, end_time))
    history = _incident_history(settings) if incidents else None
    with progress("Readings") as advance:
        report = load(batches, settings, _seeder() if seed else None, history, advance)
    for line in report:
        typer.echo(line)


def _incident_history(settings: "Settings") -> "IncidentHistory":
    from firedamp.operations.incident_history import IncidentHistory

    return IncidentHistory(settings)


def _seeder() -> "Seeder":
    from firedamp.operations.seeding import (
        seed,  # It loads the detector, which --no-seed can spare.
    )

    return seed
