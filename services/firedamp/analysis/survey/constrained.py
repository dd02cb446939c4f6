"""Seven kinds of constrained k-means, which differ only in how one loop starts and assigns.

Seeded and constrained: Basu, Banerjee and Mooney 2002. COP: Wagstaff et al. 2001. Minimum size:
Bradley, Bennett and Demiriz 2000. PCK, MK and MPCK: Bilenko, Basu and Mooney 2004, here with one
diagonal metric for all clusters.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_array, eye_array, kron
from scipy.spatial.distance import cdist

from firedamp.analysis.arrays import Floats, Integers
from firedamp.analysis.survey.request import Request
from firedamp.domain.errors import FiredampError

_STARTS = 4
_ROUNDS = 50
_BIDS_PER_CLUSTER = 50


class _Run:
    """The state of the loop: labels, centres and the weight of each column."""

    def __init__(self, points: Floats, request: Request, rng: np.random.Generator) -> None:
        self.points, self.request, self.rng = points, request, rng
        self.constraints = request.constraints
        self.must, self.cannot = self.constraints.pairs()
        self.seeds = self.constraints.distinct_groups()[: request.clusters]
        self.metric = np.ones(points.shape[1])
        self.centres = self._first_centres()
        self.labels: Integers = self.distances().argmin(axis=1)
        # Stands in for the two rows furthest apart, which would take a search of all pairs.
        self.widest = np.ptp(points, axis=0) ** 2

    def distances(self) -> Floats:
        scale = np.sqrt(self.metric)
        distances: Floats = cdist(self.points * scale, self.centres * scale, "sqeuclidean")
        return distances

    def gaps(self, pairs: Integers) -> Floats:
        """Pairs by columns: the squared difference between the two rows."""
        return np.square(self.points[pairs[:, 0]] - self.points[pairs[:, 1]])

    def broken(self) -> tuple[Integers, Integers]:
        """The must-links and the cannot-links that the labels break."""
        must, cannot = self.labels[self.must], self.labels[self.cannot]
        return self.must[must[:, 0] != must[:, 1]], self.cannot[cannot[:, 0] == cannot[:, 1]]

    def move_centres(self) -> None:
        for cluster in np.unique(self.labels):
            self.centres[cluster] = self.points[self.labels == cluster].mean(axis=0)

    def learn_metric(self) -> None:
        """From each column's part in the objective."""
        must, cannot = self.broken()
        parts = np.square(self.points - self.centres[self.labels]).sum(axis=0)
        parts += self.gaps(must).sum(axis=0) + (self.widest - self.gaps(cannot)).sum(axis=0)
        self._weigh(parts)

    def guess_metric(self) -> None:
        """From the must-links alone: a column in which linked rows differ says little."""
        if len(self.must):
            self._weigh(self.gaps(self.must).sum(axis=0) + self.points.var(axis=0))
            self.labels = self.distances().argmin(axis=1)

    def _weigh(self, parts: Floats) -> None:
        """Give each column the inverse of its part, such that the determinant is 1."""
        logs = np.log(parts + 1e-6 * parts.mean() + 1e-300)
        self.metric = np.exp(logs.mean() - logs)

    def _first_centres(self) -> Floats:
        """The means of the groups that are known to differ, and k-means++ for the rest."""
        centres = [self.points[self.constraints.groups == seed].mean(axis=0) for seed in self.seeds]
        centres = centres or [self.rng.choice(self.points)]
        while len(centres) < self.request.clusters:
            odds = cdist(self.points, centres, "sqeuclidean").min(axis=1) + 1e-300
            centres.append(self.rng.choice(self.points, p=odds / odds.sum()))
        return np.array(centres)


def _nearest(run: _Run) -> Integers:
    labels: Integers = run.distances().argmin(axis=1)
    return labels


def _keeping_seeds(run: _Run) -> Integers:
    labels = _nearest(run)
    for cluster, seed in enumerate(run.seeds):
        labels[run.constraints.groups == seed] = cluster
    return labels


def _keeping_links(run: _Run) -> Integers:
    labels = _nearest(run)
    labels[run.constraints.bound] = run.constraints.place(run.distances())
    return labels


def _paying_a_flat_price(run: _Run) -> Integers:
    """A broken link costs the mean squared distance between two rows, whatever the units."""
    price = 2 * run.points.var(axis=0).sum()
    return _paying(run, np.full(len(run.must), price), np.full(len(run.cannot), price))


def _paying_by_distance(run: _Run) -> Integers:
    """A must-link costs more the further apart its rows are, and a cannot-link the nearer."""
    cannot = (run.widest - run.gaps(run.cannot)) @ run.metric
    return _paying(run, run.gaps(run.must) @ run.metric, cannot)


def _paying(run: _Run, must_prices: Floats, cannot_prices: Floats) -> Integers:
    """Each bound row in turn takes its cheapest cluster, given where its partners are."""
    distances = run.distances()
    labels = np.where(run.constraints.bound, run.labels, distances.argmin(axis=1))
    pairs = np.concatenate([run.must, run.cannot])
    # Joining a must-link partner saves its price, and joining a cannot-link partner costs it.
    links = coo_array((np.r_[-must_prices, cannot_prices], pairs.T), shape=(len(labels),) * 2)
    links = (links + links.T).tocsr()
    for row in run.rng.permutation(np.flatnonzero(run.constraints.bound)):
        own = slice(links.indptr[row], links.indptr[row + 1])
        prices = np.bincount(labels[links.indices[own]], links.data[own], run.request.clusters)
        labels[row] = (distances[row] + prices).argmin()
    return labels


def _filling_every_cluster(run: _Run) -> Integers:
    """Give each cluster its least size at the least cost: a transport problem."""
    rows, clusters = len(run.points), run.request.clusters
    least = run.request.min_size or max(1, rows // (2 * clusters))
    if least * clusters > rows:
        raise FiredampError(f"{rows} rows cannot make {clusters} clusters of at least {least}")
    distances = run.distances()
    labels = _fill_by_bidding(distances, least)
    return _fill_by_simplex(distances, least) if labels is None else labels


def _fill_by_bidding(distances: Floats, least: int) -> Integers | None:
    """Each cluster that is short lowers its costs until it just fills. If that ends, it is exact.

    It need not end where rows tie, or where the clusters want every row there is.
    """
    costs = distances.T.copy()
    for _ in range(_BIDS_PER_CLUSTER * len(costs)):
        labels: Integers = costs.argmin(axis=0)
        sizes = np.bincount(labels, minlength=len(costs))
        if sizes[short := sizes.argmin()] >= least:
            return labels
        margins = costs[short] - np.delete(costs, short, axis=0).min(axis=0)
        costs[short] -= np.partition(margins, [least - 1, least])[least - 1 : least + 1].mean()
    return None


def _fill_by_simplex(distances: Floats, least: int) -> Integers:
    clusters = distances.shape[1]
    labels: Integers = distances.argmin(axis=1)
    extra = distances - distances.min(axis=1, keepdims=True)
    # Each cluster needs only its cheapest `least * clusters` rows as candidates. That leaves it
    # enough even if every other cluster takes `least` of them.
    offered = np.unique(np.argsort(extra, axis=0, kind="stable")[: least * clusters])
    solution = linprog(
        extra[offered].ravel() / (extra.max() or 1),
        A_ub=kron(eye_array(len(offered)), np.ones((1, clusters))),
        b_ub=np.ones(len(offered)),
        A_eq=kron(np.ones((1, len(offered))), eye_array(clusters)),
        b_eq=np.full(clusters, least),
    )
    taken, by = np.nonzero(solution.x.reshape(-1, clusters) > 0.5)
    labels[offered[taken]] = by
    return labels


@dataclass(frozen=True)
class ConstrainedKMeans:
    assign: Callable[[_Run], Integers]
    learns_metric: bool = False

    def __call__(self, points: Floats, request: Request) -> Integers:
        """The best of a few starts: fewest broken links first, then the tightest clusters."""
        rng = np.random.default_rng(request.seed)
        runs = (self._converge(_Run(points, request, rng)) for _ in range(_STARTS))
        return min(runs, key=_cost).labels

    def _converge(self, run: _Run) -> _Run:
        if self.learns_metric:
            run.guess_metric()
        for round_ in range(_ROUNDS):
            before, run.labels = run.labels, self.assign(run)
            if round_ and np.array_equal(before, run.labels):
                break
            run.move_centres()
            if self.learns_metric:
                run.learn_metric()
        return run


def _cost(run: _Run) -> tuple[int, float]:
    scatter = np.take_along_axis(run.distances(), run.labels[:, None], axis=1).sum()
    return sum(map(len, run.broken())), float(scatter)


seeded = ConstrainedKMeans(_nearest)
constrained = ConstrainedKMeans(_keeping_seeds)
cop = ConstrainedKMeans(_keeping_links)
minimum_size = ConstrainedKMeans(_filling_every_cluster)
pck = ConstrainedKMeans(_paying_a_flat_price)
mk = ConstrainedKMeans(_nearest, learns_metric=True)
mpck = ConstrainedKMeans(_paying_by_distance, learns_metric=True)
