"""Pipelines by name, and the table that they run on."""

import difflib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from firedamp.analysis.arrays import Floats, Integers, Mask, sample_rows, standardised
from firedamp.analysis.constraints import Constraints
from firedamp.analysis.gas.pipeline import cluster_gases, whitened
from firedamp.analysis.gas.views import Views, components, look_like_responses, views_of
from firedamp.analysis.survey.request import Request
from firedamp.analysis.survey.stages import METHODS, OUTLIERS, REDUCTIONS, Method
from firedamp.domain.errors import FiredampError

FINGERPRINT = "fingerprint"
"""Alone, the gas fingerprint pipeline. Before another method, only its dose-free components."""
FINGERPRINT_COMPONENTS = 8


class Pipeline(NamedTuple):
    outliers: str = "none"
    reduction: str = "none"
    method: str = FINGERPRINT

    @classmethod
    def parse(cls, text: str) -> Self:
        """From names such as `isolation-forest,tsne,average`. The method comes last."""
        *steps, method = (name.strip().lower() for name in text.split(","))
        known = [*OUTLIERS, *REDUCTIONS, FINGERPRINT, *METHODS]
        for name in (*steps, method):
            if name not in known:
                guesses = difflib.get_close_matches(name, known, 1)
                hint = f"did you mean {guesses[0]}?" if guesses else "--stages lists them"
                raise FiredampError(f"there is no stage called {name!r}; {hint}")
        steps = [name for name in steps if name != "none"]
        outliers = steps.pop(0) if steps and steps[0] in OUTLIERS else "none"
        reduction = steps.pop(0) if steps and steps[0] in {*REDUCTIONS, FINGERPRINT} else "none"
        pipeline = cls(outliers, reduction, method)
        if steps or (method not in METHODS and pipeline != cls()):
            raise FiredampError(
                f"the pipeline {text!r} is neither `fingerprint` nor [OUTLIERS,][REDUCTION,]METHOD"
            )
        return pipeline

    def __str__(self) -> str:
        return ",".join(name for name in self if name != "none")

    @property
    def takes_constraints(self) -> bool:
        return self.method == FINGERPRINT or METHODS[self.method].constrained

    @property
    def ignores_dose(self) -> bool:
        return FINGERPRINT in self


@dataclass(frozen=True)
class Prepared:
    """The rows that a method sees, once outliers are out and columns are reduced."""

    rows: Integers
    points: Floats
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Labelling:
    labels: Integers
    outliers: Mask
    """Rows that were left out of the fit, and then given their nearest neighbour's label."""
    notes: tuple[str, ...] = ()


class FeatureTable:
    """Rows in order of period, with the stages that pipelines share, each computed once."""

    def __init__(
        self, values: Floats, periods: Integers, seed: int, constraints: Constraints
    ) -> None:
        self.values, self.periods, self.seed, self.constraints = values, periods, seed, constraints
        self._outliers: dict[str, Mask] = {}
        self._prepared: dict[tuple[str, str], Prepared] = {}

    @cached_property
    def views(self) -> Views:
        return views_of(self.values, self.periods)

    @cached_property
    def scaled(self) -> Floats:
        return standardised(self.values)

    @cached_property
    def common_space(self) -> Floats:
        """Where the results of all pipelines are compared: free of dose, if rows have one."""
        return self.space(dose_free=look_like_responses(self.values))

    def is_judged_free_of_dose(self, pipelines: Sequence[Pipeline]) -> bool:
        """Only rivals that disagree about dose need common ground."""
        kinds = {each.ignores_dose for each in pipelines}
        return kinds.pop() if len(kinds) == 1 else look_like_responses(self.values)

    def space(self, *, dose_free: bool) -> Floats:
        scores = self.views.levels if dose_free else components(self.scaled)
        return scores[:, :FINGERPRINT_COMPONENTS]

    def outliers(self, name: str) -> Mask:
        if name not in self._outliers:
            found = OUTLIERS[name](self.scaled, self.seed) & ~self.constraints.bound
            # Where most rows look like outliers, as in a tiny table, none is.
            self._outliers[name] = found & (found.mean() < 0.5)
        return self._outliers[name]

    def prepared(self, pipeline: Pipeline) -> Prepared:
        key = pipeline.outliers, pipeline.reduction
        if key not in self._prepared:
            rows = np.flatnonzero(~self.outliers(pipeline.outliers))
            if pipeline.reduction == FINGERPRINT:
                width = FINGERPRINT_COMPONENTS
                prepared = Prepared(rows, whitened(self.views.centred, width, width)[rows])
            else:
                prepared = _reduce(pipeline.reduction, self.scaled[rows], rows, self.seed)
            self._prepared[key] = prepared
        return self._prepared[key]

    def run(self, pipeline: Pipeline, clusters: int, min_size: int | None = None) -> Labelling:
        """Label every row. `clusters` is 0 for a method that finds the count by itself."""
        if pipeline.method == FINGERPRINT:
            labels = cluster_gases(self.views, clusters, self.seed, self.constraints)
            return Labelling(labels, np.zeros(len(labels), np.bool_))
        prepared = self.prepared(pipeline)
        request = Request(clusters, self.seed, self.constraints.of_rows(prepared.rows), min_size)
        labels, notes = apply_method(pipeline.method, prepared.points, request)
        labels = labels[nearest_of(self.scaled, prepared.rows)]
        return Labelling(labels, self.outliers(pipeline.outliers), (*prepared.notes, *notes))


def apply_method(name: str, points: Floats, request: Request) -> tuple[Integers, list[str]]:
    """Label the points, from a sample if they are too many, and say what the user should know."""
    method: Method = METHODS[name]
    rows = sample_rows(len(points), method.most_rows or len(points), request.seed)
    if request.clusters > len(rows):
        raise FiredampError(f"{name} cannot find {request.clusters} clusters in {len(rows)} rows")
    notes = [method.note] if method.note else []
    if len(rows) < len(points):
        notes.append(_sampled(name, len(rows), len(points)))
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        labels = method.apply(
            points[rows], replace(request, constraints=request.constraints.of_rows(rows))
        )
    notes += dict.fromkeys(f"{name}: {' '.join(str(each.message).split())}" for each in raised)
    return labels[nearest_of(points, rows)], notes


def nearest_of(points: Floats, rows: Integers) -> Integers:
    """For every point, the position in `rows` of the nearest of those rows."""
    nearest = np.empty(len(points), np.int64)
    nearest[rows] = np.arange(len(rows))
    if len(others := np.setdiff1d(np.arange(len(points)), rows)):
        nearest[others] = pairwise_distances_argmin(points[others], points[rows])
    return nearest


def _reduce(name: str, points: Floats, rows: Integers, seed: int) -> Prepared:
    reduction = REDUCTIONS[name]
    sample = sample_rows(len(points), reduction.most_rows or len(points), seed)
    reduced = reduction.apply(points[sample], seed)[nearest_of(points, sample)]
    notes = (_sampled(name, len(sample), len(points)),) if len(sample) < len(points) else ()
    return Prepared(rows, reduced, notes)


def _sampled(name: str, sample: int, rows: int) -> str:
    return f"{name} saw a sample of {sample:,} of {rows:,} rows; the rest follow their nearest"
