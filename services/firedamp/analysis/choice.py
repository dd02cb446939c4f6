"""Chooses a pipeline and a number of clusters without labels.

Each candidate is refitted three times, on different samples of the rows. Its stability is how well
those fits agree with its result. Its score is the cube of that, times the three figures in
`merits`. These are all taken in one common space, since every pipeline looks good in its own.

One such score is noisy, so the leaders are scored again on fresh samples. The best mean wins,
unless fewer clusters score nearly as well and tell as much.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from firedamp.analysis.arrays import (
    Floats,
    Integers,
    count_clusters,
    sample_evenly,
    sample_rows,
)
from firedamp.analysis.constraints import Constraints
from firedamp.analysis.gas.pipeline import one_opinion, settle, whitened
from firedamp.analysis.gas.views import Views
from firedamp.analysis.merits import Judge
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
CONTENDERS = 5
# How far behind the best score a candidate may be, as a share of that score:
_CONTENDS = 0.5  # to earn a second round, before the noise is known;
_NEAR_BEST = 0.3  # to win by telling as much with fewer clusters.
_IN_DOUBT = 0.1
"""A count that is no further than this share behind the winner is named as an alternative."""
_TELLS_MORE = 0.08
"""The information, in nats, that more clusters must add: that of one gas more among twenty."""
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
    information: float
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
            information=mean("information"),
            unexplained_variance=mean("unexplained_variance"),
            scores=self.scores + later.scores,
        )

    @property
    def convincing(self) -> bool:
        beats_chance = self.silhouette > self.chance_silhouette + _BEATS_CHANCE_BY
        return beats_chance and self.stability >= _LEAST_STABILITY


class Choice(NamedTuple):
    winner: Trial | None
    rivals: list[Trial]
    """Those with another count that score about as well."""
    trials: list[Trial]


@dataclass(frozen=True)
class _Bench:
    """The sample on which all candidates are compared."""

    space: Floats
    judge: Judge
    shapeless: Floats
    """Rows spread as widely, but evenly."""
    judge_of_shapeless: Judge
    typical: Integers
    """Rows of the sample, repeated so that each period has the share that it has in the table."""
    constraints: Constraints
    seed: int
    min_size: int | None


def choose(
    table: FeatureTable, candidates: Sequence[Candidate], min_size: int | None, *, must_split: bool
) -> Choice:
    """There is no winner unless some split is convincing, or the rows must be split."""
    dose_free = table.is_judged_free_of_dose([pipeline for pipeline, _ in candidates])
    first = _one_round(table, dose_free, candidates, min_size, table.seed)
    trials = dict(zip(candidates, first, strict=True))
    if not (must_split or any(each.convincing for each in first)):
        return Choice(None, [], first)
    field = sorted(first, key=lambda each: -each.score)[:CONTENDERS]
    field = _within(field, _CONTENDS)
    for seed in np.random.default_rng(table.seed).integers(2**31, size=ROUNDS - 1).tolist():
        if len(field) == 1:
            break
        entrants = [(each.pipeline, each.asked) for each in field]
        again = _one_round(table, dose_free, entrants, min_size, seed)
        field = list(map(Trial.joined, field, again))
        trials.update(zip(entrants, field, strict=True))
        field = _within(field, _NEAR_BEST, _OUT_AT_ERRORS * _standard_error(field))
    winner = _plainest(_within(field, _NEAR_BEST))
    least = winner.score - _IN_DOUBT * abs(winner.score)
    rivals = [each for each in field if each.score >= least and each.clusters != winner.clusters]
    return Choice(winner, rivals, list(trials.values()))


def _within(field: Sequence[Trial], share: float, margin: float = 0.0) -> list[Trial]:
    best = max(each.score for each in field)
    return [each for each in field if each.score >= best - share * abs(best) - margin]


def _plainest(field: Sequence[Trial]) -> Trial:
    """The fewest clusters that tell about as much as the best score's.

    A cluster that holds only a few faulty rows, or one period's part of a gas, tells little.
    """
    enough = max(field, key=lambda each: each.score).information - _TELLS_MORE
    telling = [each for each in field if each.information > enough]
    return min(telling, key=lambda each: (each.clusters, -each.score))


def _standard_error(field: Sequence[Trial]) -> float:
    """Of a mean score, pooled over the candidates, since each has only a few scores."""
    scores = np.array([each.scores for each in field])
    return float(np.sqrt(scores.var(axis=1, ddof=1).mean() / scores.shape[1]))


def _one_round(
    table: FeatureTable,
    dose_free: bool,
    candidates: Sequence[Candidate],
    min_size: int | None,
    seed: int,
) -> list[Trial]:
    """Try each pipeline with its count, in `REFITS` + 1 fits of at most `ROWS` rows."""
    space, periods = table.space(dose_free=dose_free), table.views.periods
    rows = sample_evenly(periods, ROWS, np.random.default_rng(seed))
    share = len(rows) / len(periods)
    sizes = np.bincount(periods)
    space, periods = space[rows], periods[rows]
    doses = table.views.doses[rows] if dose_free else None
    spread = np.sqrt(np.mean([space[periods == each].var(axis=0) for each in set(periods)], axis=0))
    shapeless = (spread + 1e-12) * np.random.default_rng(seed).random(space.shape)
    neighbourhood = whitened(table.views.levels[rows], 2) if dose_free else space
    bench = _Bench(
        space,
        Judge(space, neighbourhood, periods, doses, sizes),
        shapeless,
        Judge(shapeless, shapeless, periods, doses, sizes),
        _in_proportion(periods, sizes),
        table.constraints.of_rows(rows),
        seed,
        max(1, int(0.8 * share * min_size)) if min_size else None,
    )
    inputs = {pipeline: _input_of(pipeline, table, rows) for pipeline, _ in candidates}
    return run_each(_try, [(bench, inputs[each], each, count) for each, count in candidates])


def _in_proportion(periods: Integers, sizes: Integers) -> Integers:
    """Positions in a sample with these periods, spaced as if in a table with periods of `sizes`."""
    stands_for = np.cumsum((sizes / np.bincount(periods))[periods])
    return np.searchsorted(
        stands_for, np.linspace(0.5, sizes.sum() - 0.5, min(sizes.sum(), 4 * ROWS))
    )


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
    rows = bench.typical
    stability = float(np.mean([adjusted_rand_score(labels[rows], fit[rows]) for fit in fits]))
    silhouette, cohesion, information = bench.judge.merits(labels)
    return Trial(
        pipeline,
        clusters,
        found,
        stability,
        silhouette,
        _chance_silhouette(bench, found),
        information,
        float(np.nan_to_num(unexplained_variance(bench.space, labels))),
        (max(stability, 0) ** 3 * silhouette * cohesion * information,),
    )


def _refit(bench: _Bench, points: Floats, method: str, clusters: int, turn: int) -> Integers:
    seed = bench.seed + turn
    rows = sample_rows(len(points), max(clusters, int(np.ceil(0.8 * len(points)))), seed)
    request = Request(clusters, seed, bench.constraints.of_rows(rows), bench.min_size)
    return apply_method(method, points[rows], request)[0][nearest_of(points, rows)]


def _chance_silhouette(bench: _Bench, clusters: int) -> float:
    if clusters < 2:
        return 0.0
    labels = KMeans(clusters, n_init=3, random_state=bench.seed).fit_predict(bench.shapeless)
    return bench.judge_of_shapeless.merits(labels).silhouette
