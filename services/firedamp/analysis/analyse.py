"""Clusters a table of samples: the one entry point for the command line and the nightly job."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version

import numpy as np

from firedamp.analysis.arrays import Floats, Integers, Mask, count_clusters, numbered_by_size
from firedamp.analysis.choice import ROWS, Trial, choose
from firedamp.analysis.constraints import Constraints
from firedamp.analysis.metrics import internal_scores
from firedamp.analysis.parallel import on_one_thread
from firedamp.analysis.pipelines import FINGERPRINT, FeatureTable, Labelling, Pipeline
from firedamp.analysis.survey.clusterers import MOST_CLUSTERS
from firedamp.analysis.survey.stages import METHODS
from firedamp.domain.errors import FiredampError

AUTO = "auto"
AUTO_PIPELINES = (
    "fingerprint",
    "kmeans++",
    "pca,gmm",
    "pca,ward",
    "pca,spectral",
    "pca,hdbscan",
    "pca,mpck-means",
)
LEAST_ROWS = 4
MOST_CLUSTERS_ASKED = 100
_ROWS_PER_CLUSTER = 3
_STEP_BETWEEN_COUNTS = 1.25
_DOSE_NOTE = "the size of a row is taken for its dose, and ignored; the pipeline gmm would use it"
_SIZED = "min-size-kmeans", "hdbscan"


@dataclass(frozen=True)
class Analysis:
    labels: Integers
    """For every row as given. Clusters are numbered from 0 by size, and noise is -1."""
    outliers: Mask
    pipeline: str
    points: Floats
    """Every row in the common space."""
    internal: dict[str, float]
    trials: list[Trial]
    """What was tried, if anything had to be chosen."""
    notes: list[str]
    alternatives: list[int]
    """Other counts of clusters that fit the rows about as well."""

    @property
    def clusters(self) -> int:
        return count_clusters(self.labels)

    @property
    def doubt(self) -> str | None:
        """A sentence for people, where the count is in doubt."""
        counts = " or ".join(map(str, self.alternatives))
        return f"The count is in doubt: {counts} clusters fit about as well." if counts else None


def analyse(
    values: Floats,
    periods: Integers,
    *,
    pipeline: str = FINGERPRINT,
    clusters: int | None = None,
    seed: int = 0,
    constraints: Constraints | None = None,
    min_size: int | None = None,
) -> Analysis:
    """Cluster rows of features, with NaN for a missing value. Their order makes no difference.

    The count is chosen if `clusters` is None, and the pipeline if it is `auto`.
    """
    table, order = table_of(values, periods, seed, constraints, clusters)
    found = on_one_thread(_analyse, table, pipeline, clusters, min_size)
    back = np.argsort(order)
    return replace(
        found, labels=found.labels[back], outliers=found.outliers[back], points=found.points[back]
    )


def table_of(
    values: Floats,
    periods: Integers,
    seed: int,
    constraints: Constraints | None,
    clusters: int | None,
) -> tuple[FeatureTable, Integers]:
    """The table in an order that depends only on its values, and where each row came from."""
    if len(values) < LEAST_ROWS:
        raise FiredampError(f"clustering takes at least {LEAST_ROWS} rows, not {len(values)}")
    if clusters is not None and not 1 <= clusters <= min(len(values), MOST_CLUSTERS_ASKED):
        most = min(len(values), MOST_CLUSTERS_ASKED)
        raise FiredampError(f"these rows can make 1 to {most} clusters, not {clusters}")
    values = np.where(np.isfinite(values), values, np.nan)
    order = np.lexsort((*values.T, periods))
    constraints = constraints or Constraints.of(len(values))
    return FeatureTable(values[order], periods[order], seed, constraints.of_rows(order)), order


def takes_constraints(pipeline: str) -> bool:
    return pipeline == AUTO or Pipeline.parse(pipeline).takes_constraints


def check_pipeline(pipeline: str) -> None:
    """Raise now for a name that would fail later, after slow work."""
    if pipeline != AUTO:
        Pipeline.parse(pipeline)


@cache
def versions() -> dict[str, str]:
    """Of every package that a result depends on."""
    packages = "firedamp", "numpy", "scipy", "scikit-learn", "kmedoids", "opentsne"
    return {package: version(package) for package in packages}


def _analyse(
    table: FeatureTable, name: str, clusters: int | None, min_size: int | None
) -> Analysis:
    pipelines = _pipelines(name, table.constraints)
    if min_size and not all(each.method in _SIZED for each in pipelines):
        raise FiredampError(f"only {' and '.join(_SIZED)} take a least size")
    candidates = [(each, count) for each in pipelines for count in _counts(each, clusters, table)]
    if len(pipelines) > 1 and clusters:
        candidates = [(each, count) for each, count in candidates if count]
    trials: list[Trial] = []
    pipeline, count = candidates[0]
    notes: list[str] = []
    alternatives: list[int] = []
    if len(candidates) > 1:
        must_split = bool(clusters or table.constraints.apart)
        best, rivals, trials = choose(table, candidates, min_size, must_split=must_split)
        pipeline, count = (best.pipeline, best.asked) if best else (pipeline, 1)
        alternatives = sorted({each.clusters for each in rivals})
        if not best:
            notes.append("no split of these rows is stable and better than chance")
    if pipeline.ignores_dose and table.values.shape[1] > 1:
        notes.append(_DOSE_NOTE)
    if clusters and not count:
        notes.append(f"{pipeline.method} finds its own number of clusters")

    rows = len(table.values)
    if count == 1:
        outcome = Labelling(np.zeros(rows, np.int64), np.zeros(rows, np.bool_))
    else:
        outcome = table.run(pipeline, count, min_size)
    labels = numbered_by_size(outcome.labels)
    if count_clusters(labels) < count:
        notes.append(f"only {count_clusters(labels)} of the {count} clusters took any rows")
    internal = internal_scores(table.common_space, labels)
    notes += outcome.notes
    return Analysis(
        labels,
        outcome.outliers,
        str(pipeline),
        table.common_space,
        internal,
        trials,
        notes,
        alternatives,
    )


def _pipelines(name: str, constraints: Constraints) -> list[Pipeline]:
    if name == AUTO:
        every = map(Pipeline.parse, AUTO_PIPELINES)
        return [each for each in every if each.takes_constraints or not constraints]
    pipeline = Pipeline.parse(name)
    if constraints and not pipeline.takes_constraints:
        able = [FINGERPRINT, *(name for name, method in METHODS.items() if method.constrained)]
        raise FiredampError(f"{pipeline.method} takes no constraints; {', '.join(able)} do")
    return [pipeline]


def _counts(pipeline: Pipeline, clusters: int | None, table: FeatureTable) -> list[int]:
    """The counts to try, of which 0 leaves it to the method."""
    count = "needed" if pipeline.method == FINGERPRINT else METHODS[pipeline.method].clusters
    if count == "found" or (count == "optional" and not clusters):
        return [0]
    if clusters:
        return [clusters]
    least = max(2, len(table.constraints.distinct_groups()))
    most = min(len(table.values), ROWS) // _ROWS_PER_CLUSTER
    counts = list(range(least, max(min(MOST_CLUSTERS, most), least + 1) + 1))
    # A fit's cost grows with the cube of its means, of which each period has its own.
    most = min(most, MOST_CLUSTERS_ASKED // (table.views.periods[-1] + 1))
    while (larger := round(_STEP_BETWEEN_COUNTS * counts[-1])) <= most and larger > counts[-1]:
        counts.append(larger)
    return counts
