"""Chooses a pipeline and a number of clusters without labels.

Each candidate is refitted three times, on different samples of the rows. It scores how well those
fits agree with its result (stability), times the lead of its silhouette over chance. Silhouettes
are all taken in one common space, since every pipeline looks good in its own, and within each
period, so that drift does not count.

One such score is noisy, so the leaders are scored again on fresh samples, and the fewest clusters
within a standard error of the best mean win.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_samples

from firedamp.analysis.arrays import (
    NOISE,
    Floats,
    Integers,
    count_clusters,
    sample_evenly,
    sample_rows,
)
from firedamp.analysis.constraints import Constraints
from firedamp.analysis.gas.pipeline import one_opinion, settle
from firedamp.analysis.gas.views import Views
from firedamp.analysis.metrics import unexplained_variance
from firedamp.analysis.parallel import run_each
from firedamp.analysis.pipelines import (
    FINGERPRINT,
    FeatureTable,
    Pipeline,
    apply_method,
    nearest_of,
)
from firedamp.analysis.survey.request import Request

REFITS = 3
ROWS = 1_500
ROUNDS = 4
CONTENDERS = 6
_CONTENDS_FROM = 0.75
"""The share of the best score that earns a second round, before the noise is known."""
_OUT_AT_ERRORS = 2
_MOVES = 50
_BEATS_CHANCE_BY = 0.1
_LEAST_STABILITY = 0.5

Candidate = tuple[Pipeline, int]


@dataclass(frozen=True)
class Trial:
    pipeline: Pipeline
    asked: int
    """The count that it was given, or 0 if it finds its own."""
    clusters: int
    stability: float
    silhouette: float
    chance_silhouette: float
    """What k-means reaches on rows spread as widely, but evenly."""
    unexplained_variance: float
    scores: tuple[float, ...]
    """One for each round that it took part in. The figures above are means over those rounds."""

    @property
    def score(self) -> float:
        return float(np.mean(self.scores))

    def joined(self, later: "Trial") -> "Trial":
        def mean(figure: str) -> float:
            values = getattr(self, figure), getattr(later, figure)
            return float(np.average(values, weights=(len(self.scores), len(later.scores))))

        return replace(
            self,
            stability=mean("stability"),
            silhouette=mean("silhouette"),
            chance_silhouette=mean("chance_silhouette"),
            unexplained_variance=mean("unexplained_variance"),
            scores=self.scores + later.scores,
        )

    @property
    def convincing(self) -> bool:
        beats_chance = self.silhouette > self.chance_silhouette + _BEATS_CHANCE_BY
        return beats_chance and self.stability >= _LEAST_STABILITY


@dataclass(frozen=True)
class _Bench:
    """The sample on which all candidates are compared."""

    space: Floats
    periods: Integers
    constraints: Constraints
    seed: int
    min_size: int | None


def choose(
    table: FeatureTable, candidates: Sequence[Candidate], min_size: int | None, *, must_split: bool
) -> tuple[Trial | None, list[Trial]]:
    """The winner, if any is convincing or the rows must be split, and every candidate's trial."""
    space = table.space_for([pipeline for pipeline, _ in candidates])
    first = _one_round(table, space, candidates, min_size, table.seed)
    trials = dict(zip(candidates, first, strict=True))
    field = [each for each in first if each.convincing] or (first if must_split else [])
    if not field:
        return None, first
    field = sorted(field, key=lambda each: -each.score)[:CONTENDERS]
    field = _within(field, (1 - _CONTENDS_FROM) * abs(field[0].score))
    error = 0.0
    for seed in np.random.default_rng(table.seed).integers(2**31, size=ROUNDS - 1).tolist():
        if len(field) == 1:
            break
        entrants = [(each.pipeline, each.asked) for each in field]
        again = _one_round(table, space, entrants, min_size, seed)
        field = list(map(Trial.joined, field, again))
        trials.update(zip(entrants, field, strict=True))
        error = _standard_error(field)
        field = _within(field, _OUT_AT_ERRORS * error)
    winner = min(_within(field, error), key=lambda each: (each.clusters, -each.score))
    return winner, list(trials.values())


def _within(field: Sequence[Trial], margin: float) -> list[Trial]:
    best = max(each.score for each in field)
    return [each for each in field if each.score >= best - margin]


def _standard_error(field: Sequence[Trial]) -> float:
    """Of a mean score, pooled over the candidates, since each has only a few scores."""
    scores = np.array([each.scores for each in field])
    return float(np.sqrt(scores.var(axis=1, ddof=1).mean() / scores.shape[1]))


def _one_round(
    table: FeatureTable,
    space: Floats,
    candidates: Sequence[Candidate],
    min_size: int | None,
    seed: int,
) -> list[Trial]:
    """Try each pipeline with its count, in `REFITS` + 1 fits of at most `ROWS` rows."""
    periods = table.views.periods
    rows = sample_evenly(periods, ROWS, np.random.default_rng(seed))
    share = len(rows) / len(periods)
    bench = _Bench(
        space[rows],
        periods[rows],
        table.constraints.of_rows(rows),
        seed,
        max(1, int(0.8 * share * min_size)) if min_size else None,
    )
    inputs = {pipeline: _input_of(pipeline, table, rows) for pipeline, _ in candidates}
    return run_each(_try, [(bench, inputs[each], each, count) for each, count in candidates])


def _input_of(pipeline: Pipeline, table: FeatureTable, rows: Integers) -> Views | Floats:
    if pipeline.method == FINGERPRINT:
        return table.views.of_rows(rows)
    prepared = table.prepared(pipeline)
    return prepared.points[nearest_of(table.scaled, prepared.rows)[rows]]


def _try(bench: _Bench, given: Views | Floats, pipeline: Pipeline, clusters: int) -> Trial:
    turns = range(REFITS)
    if isinstance(given, Views):
        fits = [one_opinion(given, clusters, bench.seed, turn, _MOVES) for turn in turns]
        labels = settle(given, fits, clusters, bench.constraints)
    else:
        fits = [_refit(bench, given, pipeline.method, clusters, turn) for turn in turns]
        request = Request(clusters, bench.seed, bench.constraints, bench.min_size)
        labels, _ = apply_method(pipeline.method, given, request)
    found = count_clusters(labels)
    stability = float(np.mean([adjusted_rand_score(labels, fit) for fit in fits]))
    silhouette = silhouette_within_periods(bench.space, bench.periods, labels)
    chance = _chance_silhouette(bench, found)
    return Trial(
        pipeline,
        clusters,
        found,
        stability,
        silhouette,
        chance,
        float(np.nan_to_num(unexplained_variance(bench.space, labels))),
        (max(stability, 0) * (silhouette - chance),),
    )


def _refit(bench: _Bench, points: Floats, method: str, clusters: int, turn: int) -> Integers:
    seed = bench.seed + turn
    rows = sample_rows(len(points), max(clusters, int(np.ceil(0.8 * len(points)))), seed)
    request = Request(clusters, seed, bench.constraints.of_rows(rows), bench.min_size)
    return apply_method(method, points[rows], request)[0][nearest_of(points, rows)]


def silhouette_within_periods(points: Floats, periods: Integers, labels: Integers) -> float:
    """Noise scores 0, as does every row of a period that has one cluster."""
    total = 0.0
    for period in np.unique(periods):
        rows = (periods == period) & (labels != NOISE)
        if 1 < count_clusters(labels[rows]) < rows.sum():
            total += silhouette_samples(points[rows], labels[rows]).sum()
    return float(total / len(labels))


def _chance_silhouette(bench: _Bench, clusters: int) -> float:
    if clusters < 2:
        return 0.0
    variances = [bench.space[bench.periods == each].var(axis=0) for each in set(bench.periods)]
    spread = np.sqrt(np.mean(variances, axis=0)) + 1e-12
    shapeless = spread * np.random.default_rng(bench.seed).random(bench.space.shape)
    labels = KMeans(clusters, n_init=3, random_state=bench.seed).fit_predict(shapeless)
    return silhouette_within_periods(shapeless, bench.periods, labels)
