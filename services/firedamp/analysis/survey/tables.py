"""The survey's tables 3 to 6: three ways with outliers, four reductions and seven methods."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from firedamp.analysis.analyse import table_of
from firedamp.analysis.arrays import Floats, Integers
from firedamp.analysis.metrics import external_scores, internal_scores
from firedamp.analysis.parallel import run_each
from firedamp.analysis.pipelines import FeatureTable, Pipeline
from firedamp.analysis.survey.stages import OUTLIERS

TABLES = {"none": 3, "pca": 4, "sparse-pca": 5, "tsne": 6}
"""The number of the survey's table for each reduction."""
METHODS = ("kmeans", "kmeans++", "ward", "complete", "average", "gmm", "birch")


@dataclass(frozen=True)
class Entry:
    pipeline: Pipeline
    rows: int
    """How many rows were kept and scored. As in the survey, outliers are not."""
    scores: dict[str, float]
    notes: tuple[str, ...]


def survey(
    values: Floats, periods: Integers, truth: NDArray[Any] | None, clusters: int, seed: int
) -> Iterator[list[Entry]]:
    """Yield one table at a time. A blank label is not scored; with none, indices are internal."""
    table, order = table_of(values, periods, seed, None, clusters)
    truth = None if truth is None else truth[order]
    for outliers in OUTLIERS:
        # Find the outliers now, so that the table takes them along to every worker.
        table.outliers(outliers)
    for reduction in TABLES:
        blocks = [(table, outliers, reduction, truth, clusters) for outliers in OUTLIERS]
        yield [entry for block in run_each(_block, blocks) for entry in block]


def _block(
    table: FeatureTable, outliers: str, reduction: str, truth: NDArray[Any] | None, clusters: int
) -> list[Entry]:
    entries = []
    for method in METHODS:
        pipeline = Pipeline(outliers, reduction, method)
        outcome = table.run(pipeline, clusters)
        scored = ~outcome.outliers
        if truth is None:
            scores = internal_scores(table.common_space[scored], outcome.labels[scored])
        else:
            scored &= truth != ""
            scores = external_scores(truth[scored], outcome.labels[scored])
        entries.append(Entry(pipeline, int(scored.sum()), scores, outcome.notes))
    return entries
