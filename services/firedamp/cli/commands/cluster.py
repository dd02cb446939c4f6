"""`firedamp cluster`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firedamp.cli import output_files
from firedamp.cli.recording_options import with_recording_options
from firedamp.domain.errors import FiredampError

if TYPE_CHECKING:
    from firedamp.files.options import RecordingOptions


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Files")(cluster)


def _list_stages(wanted: bool) -> None:
    if wanted:
        from firedamp.operations.file_clustering.text import stages_text

        print(stages_text())
        raise typer.Exit


@with_recording_options
def cluster(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="Tables of samples, one period each, or recordings.", metavar="FILE..."
        ),
    ],
    recording: "RecordingOptions",
    clusters: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Default: chosen without labels.")
    ] = None,
    pipeline: Annotated[
        str | None,
        typer.Option(
            metavar="STAGES", help="Such as pca,ward; or auto. Default for gas data: fingerprint."
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**31 - 1, metavar="N", help="Fixes every random choice.")
    ] = 0,
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The true gas, used only for scoring.")
    ] = None,
    period: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Each row's period. Default: its file.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Not a feature. Repeatable.")
    ] = None,
    constraints: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV of row,name or of row,other,link.")
    ] = None,
    min_size: Annotated[
        int | None, typer.Option(min=1, metavar="ROWS", help="For min-size-kmeans and hdbscan.")
    ] = None,
    assignments: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write each row's cluster.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write a page like a nightly report.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    survey: Annotated[
        bool, typer.Option("--survey", help="Compare the survey's 84 pipelines.")
    ] = False,
    raw: Annotated[
        bool | None,
        typer.Option(
            "--recordings/--samples", help="What the files are, if their columns mislead."
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Compute on this Dask cluster.")
    ] = None,
    stages: Annotated[
        bool,
        typer.Option("--stages", help="List the stages.", callback=_list_stages, is_eager=True),
    ] = False,
) -> None:
    """Run the nightly analysis on tables of samples, or on raw recordings."""
    import orjson

    from firedamp.analysis.analyse import check_pipeline
    from firedamp.files.samples import SampleColumns, is_recording
    from firedamp.operations.file_clustering import run, text
    from firedamp.runtime.workers import computing_on

    if pipeline is not None:
        check_pipeline(pipeline)
    inputs = {path.resolve() for path in (*files, constraints) if path}
    for option, output in ("--assignments", assignments), ("--report", report):
        if output and output.resolve() in inputs:
            raise FiredampError(f"{option} would overwrite the input {output}")
        if output:
            output_files.check_folder(output)
    for_samples = {
        "--label": label,
        "--period": period,
        "--ignore": ignore,
        "--constraints": constraints,
        "--min-size": min_size,
        "--survey": survey,
    }
    if raw is None:
        timed = bool(recording.time_columns or recording.roles or recording.rename)
        raw = timed or (not any(for_samples.values()) and is_recording(files[0], recording))
    if raw:
        _refuse(for_samples, "is for tables of samples, not recordings")
    if survey:
        single = {
            "--assignments": assignments,
            "--report": report,
            "--constraints": constraints,
            "--min-size": min_size,
        }
        _refuse(single | {"--pipeline": pipeline}, "does not go with --survey")

    task = run.Task(
        files=files,
        options=recording,
        columns=SampleColumns(label=label, period=period, ignored=tuple(ignore or ())),
        pipeline=pipeline,
        clusters=clusters,
        seed=seed,
        constraints=constraints,
        min_size=min_size,
        assignments=assignments,
        keep_report=partial(output_files.write, report) if report else None,
    )
    work = run.cluster_recordings if raw else run.survey_samples if survey else run.cluster_samples
    with computing_on(scheduler):
        document = work(task)
    print(orjson.dumps(document).decode() if as_json else text.as_text(document))


def _refuse(options: Mapping[str, object], reason: str) -> None:
    if given := [name for name, value in options.items() if value]:
        raise FiredampError(f"{given[0]} {reason}")
