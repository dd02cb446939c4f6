"""Reads the files, analyses them, and returns the result as a plain document."""

import csv
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from firedamp.analysis.analyse import AUTO, Analysis, analyse, versions
from firedamp.analysis.constraints import Constraints
from firedamp.analysis.gas.views import look_like_responses
from firedamp.analysis.history.agreement import LiveAlarms
from firedamp.analysis.history.conclusions import Conclusions, conclude
from firedamp.analysis.history.gases import GasClustering
from firedamp.analysis.history.memory import histories_of
from firedamp.analysis.history.result import Result
from firedamp.analysis.metrics import elbow, external_scores
from firedamp.analysis.pipelines import FINGERPRINT
from firedamp.analysis.survey import tables
from firedamp.domain.errors import FiredampError
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.domain.text import escape_formula
from firedamp.domain.time import Span
from firedamp.files.options import RecordingOptions
from firedamp.files.recording import read_recording
from firedamp.files.samples import (
    SampleColumns,
    Samples,
    periods_of,
    read_constraints,
    read_samples,
)
from firedamp.reports.nightly.page import render_report, render_samples
from firedamp_schemas.times import to_iso

log = logging.getLogger(__name__)

FORMAT = 1

Document = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Task:
    files: Sequence[Path]
    options: RecordingOptions
    columns: SampleColumns
    pipeline: str | None
    clusters: int | None
    seed: int
    constraints: Path | None
    min_size: int | None
    assignments: Path | None
    keep_report: Callable[[str], None] | None = None
    """Takes the HTML page, which is otherwise not made."""

    @property
    def title(self) -> str:
        return ", ".join(path.name for path in self.files)


def cluster_samples(task: Task) -> Document:
    samples = read_samples(task.files, task.columns, task.options)
    periods, rows = periods_of(samples, task.files), len(samples.values)
    constraints = None
    if task.constraints:
        known = read_constraints(task.constraints, rows, task.options)
        constraints = Constraints.of(rows, known.names, known.must, known.cannot)
    analysis = analyse(
        samples.values,
        periods,
        pipeline=task.pipeline or _default_pipeline(samples),
        clusters=task.clusters,
        seed=task.seed,
        constraints=constraints,
        min_size=task.min_size,
    )
    if task.assignments:
        files = [str(task.files[position]) for position in samples.files]
        cells = samples.lines, analysis.labels, analysis.outliers.astype(int), samples.labels
        header = ["file", "line", "cluster", "outlier", "label"]
        _write_csv(
            task.assignments, header, zip(files, *map(np.ndarray.tolist, cells), strict=True)
        )
    document = {
        **_header(task, "samples"),
        "rows": rows,
        "features": len(samples.features),
        "periods": len(np.unique(periods)),
        "pipeline": analysis.pipeline,
        "clusters": analysis.clusters,
        "sizes": np.bincount(analysis.labels[analysis.labels >= 0]).tolist(),
        "noise": int((analysis.labels < 0).sum()),
        "outliers": int(analysis.outliers.sum()),
        "internal": analysis.internal,
        **_scoring(samples, analysis),
        **_choice(analysis),
        "notes": analysis.notes,
    }
    if task.keep_report:
        scores = document["internal"] | document.get("external", {})
        task.keep_report(
            render_samples(task.title, analysis, clusters_in(document), scores, task.seed)
        )
    return document


def clusters_in(document: Document) -> list[tuple[int, int, str]]:
    """Each cluster's number, size and commonest labels."""
    clusters = []
    for cluster, size in enumerate(document["sizes"]):
        counts = Counter(document.get("labels_by_cluster", {}).get(str(cluster), {}))
        labels = ", ".join(f"{name} ({count:,})" for name, count in counts.most_common(6))
        clusters.append((cluster, size, labels))
    return clusters


def _default_pipeline(samples: Samples) -> str:
    if look_like_responses(samples.values):
        return FINGERPRINT
    log.warning(
        "the signs are not those of sensors' responses, so the pipeline is chosen by `auto`;"
        " --pipeline fingerprint overrules that"
    )
    return AUTO


def survey_samples(task: Task) -> Document:
    samples = read_samples(task.files, task.columns, task.options)
    truth = samples.labels if _is_labelled(samples) else None
    if task.clusters is None and truth is None:
        raise FiredampError("--survey needs --clusters, or labels to count the gases by")
    clusters = task.clusters or len(set(samples.labels) - {""})
    periods = periods_of(samples, task.files)
    entries = []
    for table in tables.survey(samples.values, periods, truth, clusters, task.seed):
        number = tables.TABLES[table[0].pipeline.reduction]
        log.info("survey: table %d of tables 3 to 6 is done", number)
        entries += [
            {"table": number, **each.pipeline._asdict(), "rows": each.rows}
            | {"scores": each.scores, "notes": each.notes}
            for each in table
        ]
    totals = {"rows": len(samples.values), "clusters": clusters}
    return {**_header(task, "survey"), **totals, "pipelines": entries}


def cluster_recordings(task: Task) -> Document:
    """Cut each file into exposures, and cluster those of each type of sensor together."""
    inventory = task.options.with_roles(Inventory())
    recordings = [list(read_recording(path, task.options)) for path in task.files]
    by_file = [histories_of(batches, inventory) for batches in recordings]
    histories = [history for found in by_file for history in found]
    if not histories:
        raise FiredampError("no device has readings enough to find its baseline")
    method = GasClustering(task.pipeline or FINGERPRINT, task.clusters, seed=task.seed)
    conclusions = conclude(histories, [], {}, method)
    if task.assignments:
        gases = {
            measured.exposure: (int(label), found.gases.signatures[label].id if label >= 0 else "")
            for found in conclusions
            if found.gases
            for measured, label in zip(
                found.gases.exposures.measured, found.gases.labels, strict=True
            )
        }
        rows = (
            (
                str(path),
                *each.device,
                to_iso(each.start_ms),
                to_iso(each.end_ms),
                *gases.get(each, (-1, "")),
            )
            for path, found in zip(task.files, by_file, strict=True)
            for history in found
            for each in history.study.exposures
        )
        header = ["file", "site", "device", "start", "end", "cluster", "signature"]
        _write_csv(task.assignments, header, rows)
    if task.keep_report:
        batches = [batch for recording in recordings for batch in recording]
        task.keep_report(render_report(_as_a_night(task, batches, conclusions), from_files=True))
    return {**_header(task, "recordings"), "sensor_types": list(map(_of_type, conclusions))}


def _as_a_night(task: Task, batches: Sequence[Readings], conclusions: list[Conclusions]) -> Result:
    times = [int(time_ms) for batch in batches for time_ms in batch.times[[0, -1]]]
    values = sum(int(np.isfinite(batch.values).sum()) for batch in batches)
    window = Span(min(times), max(times) + 1)
    return Result(task.title, window, values, conclusions, LiveAlarms([]), {}, task.seed)


def _of_type(conclusions: Conclusions) -> Document:
    gases = conclusions.gases
    return {
        "sensor_type": str(conclusions.sensor_type),
        "devices": len(conclusions.histories),
        "exposures": len(conclusions.exposures),
        "readings": {"note": conclusions.regimes_note, "internal": conclusions.regimes.scores},
        "gases": {
            "note": conclusions.gases_note,
            "method": gases and gases.method,
            "internal": gases.scores if gases else {},
            "signatures": [each.model_dump(mode="json") for each in gases.signatures]
            if gases
            else [],
        },
        "groups": [asdict(group) for group in conclusions.groups],
    }


def _header(task: Task, kind: str) -> Document:
    files = [str(path) for path in task.files]
    return {
        "format": FORMAT,
        "kind": kind,
        "files": files,
        "seed": task.seed,
        "versions": versions(),
    }


def _is_labelled(samples: Samples) -> bool:
    return len(set(samples.labels) - {""}) > 1


def _scoring(samples: Samples, analysis: Analysis) -> Document:
    if not _is_labelled(samples):
        return {}
    scored = samples.labels != ""
    truth, labels = samples.labels[scored], analysis.labels[scored]
    contents = {}
    for cluster in np.unique(labels).tolist():
        names, counts = np.unique(truth[labels == cluster], return_counts=True)
        contents[str(cluster)] = dict(zip(names.tolist(), counts.tolist(), strict=True))
    return {"external": external_scores(truth, labels), "labels_by_cluster": contents}


def _choice(analysis: Analysis) -> Document:
    if not analysis.trials:
        return {}
    own = [each for each in analysis.trials if str(each.pipeline) == analysis.pipeline]
    return {
        "trials": [
            asdict(each) | {"pipeline": str(each.pipeline), "score": each.score}
            for each in analysis.trials
        ],
        "alternatives": analysis.alternatives,
        "doubt": analysis.doubt,
        "elbow": elbow({each.clusters: each.unexplained_variance for each in own}),
    }


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(header)
            writer.writerows(
                [escape_formula(cell) if isinstance(cell, str) else cell for cell in row]
                for row in rows
            )
    except OSError as error:
        raise FiredampError(f"cannot write {path}: {error.strerror}") from error
