"""Sorts the exposures of one type of array into gases.

A clustering method splits whatever it is given: by dose, by device, by the shape of the plume. So
its clusters are only a proposal. They are cut into tight pieces, and pieces whose patterns lie
within the tolerance are joined again, unless there is evidence that they differ: operators have
given them different names, or the same devices tell them apart at the same dose.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import DisjointSet, fcluster, linkage
from scipy.spatial.distance import cdist

from firedamp.analysis.analyse import LEAST_ROWS, analyse, takes_constraints
from firedamp.analysis.arrays import NOISE, Floats, Integers, Mask, numbered_by_size
from firedamp.analysis.constraints import Constraints
from firedamp.analysis.history.reading import Measured
from firedamp.analysis.pipelines import FINGERPRINT
from firedamp.fingerprint.pattern import pattern, strength
from firedamp_schemas.times import DAY_MS

LEAST_FOR_PIPELINE = 30
PERIOD_MS = 7 * DAY_MS
_RARE_SHARE = 0.02
"""A piece with fewer of the exposures may be a mixture, so it never joins two gases."""
_LEAST_PAIRS = 8
_DISTINCT_BY = 2


@dataclass(frozen=True)
class GasClustering:
    """How exposures are clustered."""

    pipeline: str = FINGERPRINT
    clusters: int | None = None
    """If given, the pipeline's result stands as it is."""
    tolerance: float = 0.3
    seed: int = 0


class Exposures:
    """Measured exposures as columns, in order of time."""

    def __init__(self, measured: Sequence[Measured], noise: Floats) -> None:
        self.measured, self.noise = measured, noise
        self.times = np.array([each.exposure.start_ms for each in measured])
        self.responses = np.array([each.features[0] for each in measured])
        self.features = np.array([(each.features / noise).ravel() for each in measured])
        self.patterns = pattern(self.responses, noise)
        self.strengths = strength(self.responses, noise)
        devices = [str(each.exposure.device) for each in measured]
        self.devices = np.unique(devices, return_inverse=True)[1]

    def __len__(self) -> int:
        return len(self.measured)


def find_gases(
    exposures: Exposures,
    known: Sequence[str | None],
    names: Sequence[str | None],
    method: GasClustering,
) -> tuple[Integers, str]:
    """Each exposure's gas, and how it was found.

    `known` has the earlier signature that each exposure matches, and `names` what that is called.
    """
    if len(exposures) < (
        max(LEAST_ROWS, method.clusters) if method.clusters else LEAST_FOR_PIPELINE
    ):
        proposal, how = np.zeros(len(exposures), np.int64), "pattern distance"
    else:
        named = {row: name for row, name in enumerate(names) if name}
        usable = takes_constraints(method.pipeline)
        analysis = analyse(
            exposures.features,
            exposures.times // PERIOD_MS,
            pipeline=method.pipeline,
            clusters=method.clusters,
            seed=method.seed,
            constraints=Constraints.of(len(exposures), named if usable else None),
        )
        if method.clusters:
            return analysis.labels, analysis.pipeline
        proposal, how = analysis.labels, f"{analysis.pipeline}, then pattern distance"
    return numbered_by_size(_consolidate(exposures, proposal, known, names, method.tolerance)), how


def _consolidate(
    exposures: Exposures,
    proposal: Integers,
    known: Sequence[str | None],
    names: Sequence[str | None],
    tolerance: float,
) -> Integers:
    if len(exposures) == 1:
        return proposal
    tight = fcluster(linkage(exposures.patterns, "complete"), tolerance, "distance")
    keys = list(zip(tight.tolist(), proposal.tolist(), known, strict=True))
    first_rows: dict[tuple[int, int, str | None], int] = {}
    pieces = np.array([first_rows.setdefault(key, row) for row, key in enumerate(keys)])
    leaders = list(first_rows.values())

    centres = np.array([exposures.patterns[pieces == row].mean(axis=0) for row in leaders])
    gaps = cdist(centres, centres)
    signatures = np.array([known[row] or "" for row in leaders])
    # Exposures of one known signature stay together, even when the doses in between, which first
    # linked them, have left the window.
    gaps[(signatures[:, None] == signatures) & (signatures != "") & (gaps > tolerance)] = tolerance

    sizes = Counter(pieces.tolist())
    joiner = _Joiner(
        {row: _Traits({int(proposal[row])}, {names[row]} - {None}) for row in leaders},
        _distinct_clusters(exposures, proposal),
    )
    common = {row for row in leaders if sizes[row] >= _RARE_SHARE * len(exposures)}
    near = np.argwhere(np.triu(gaps <= tolerance, 1))
    links = [(leaders[a], leaders[b]) for a, b in sorted(near, key=lambda at: gaps[*at])]
    for one, other in links:
        if {one, other} <= common:
            joiner.join(one, other)
    for one, other in links:
        if not (common & joiner.sets.subset(one) and common & joiner.sets.subset(other)):
            joiner.join(one, other)
    return np.array([joiner.sets[piece] for piece in pieces.tolist()])


@dataclass(frozen=True)
class _Traits:
    clusters: set[int]
    names: set[str | None]


class _Joiner:
    """Joins pieces into gases, but never across different names or distinct clusters."""

    def __init__(self, traits: dict[int, _Traits], distinct: set[tuple[int, int]]) -> None:
        self.sets = DisjointSet(traits)
        self._traits, self._distinct = traits, distinct

    def join(self, one: int, other: int) -> None:
        ours, theirs = self._traits[self.sets[one]], self._traits[self.sets[other]]
        both = _Traits(ours.clusters | theirs.clusters, ours.names | theirs.names)
        if len(both.names) > 1 or any(set(pair) <= both.clusters for pair in self._distinct):
            return
        self.sets.merge(one, other)
        self._traits[self.sets[one]] = both


def _distinct_clusters(exposures: Exposures, proposal: Integers) -> set[tuple[int, int]]:
    """Pairs of clusters that differ where neither device, dose nor drift can be the reason."""
    gaps = cdist(exposures.patterns, exposures.patterns)
    doses = np.log2(exposures.strengths)
    comparable = exposures.devices[:, None] == exposures.devices
    comparable &= np.abs(doses[:, None] - doses) < 0.5
    np.fill_diagonal(comparable, val=False)

    def between(rows: Mask, columns: Mask) -> Floats:
        block = np.ix_(rows, columns)
        return np.asarray(gaps[block][comparable[block]])

    distinct = set()
    for one, other in combinations(np.unique(proposal[proposal != NOISE]).tolist(), 2):
        ours, theirs = proposal == one, proposal == other
        across, within = between(ours, theirs), np.r_[between(ours, ours), between(theirs, theirs)]
        # A cluster that only follows the other in time may be the same gas on an aged sensor.
        turns = np.count_nonzero(np.diff(proposal[ours | theirs]))
        if min(len(across), len(within)) < _LEAST_PAIRS or turns < 3:
            continue
        if np.quantile(across, 0.1) > _DISTINCT_BY * np.quantile(within, 0.9):
            distinct.add((one, other))
    return distinct
