"""The survey's unconstrained methods, each as a function from points to labels."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import xlogy
from sklearn import cluster
from sklearn.metrics import pairwise_distances
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors

from firedamp.analysis.arrays import Floats, Integers
from firedamp.analysis.survey.request import Request

Clusterer = Callable[[Floats, Request], Integers]
Criterion = Literal["aic", "bic", "icl"]

MOST_CLUSTERS = 10
"""Where no count is given, the most that is tried."""
_STARTS = 10
_CORE_NEIGHBOURS = 5
_GRAPH_NEIGHBOURS = 15


def k_means(points: Floats, request: Request, start: str) -> Integers:
    model = cluster.KMeans(request.clusters, init=start, n_init=_STARTS, random_state=request.seed)
    return np.asarray(model.fit_predict(points), np.int64)


def mini_batch_k_means(points: Floats, request: Request) -> Integers:
    model = cluster.MiniBatchKMeans(request.clusters, n_init=_STARTS, random_state=request.seed)
    return np.asarray(model.fit_predict(points), np.int64)


def k_medians(points: Floats, request: Request) -> Integers:
    """k-means with Manhattan distances, for which the best centre is the median."""
    seeds = np.random.default_rng(request.seed).integers(2**31, size=_STARTS // 2)
    runs = (_k_medians_from(points, request.clusters, int(seed)) for seed in seeds)
    return min(runs, key=lambda run: run[0])[1]


def _k_medians_from(points: Floats, clusters: int, seed: int) -> tuple[float, Integers]:
    centres, _ = cluster.kmeans_plusplus(points, clusters, random_state=seed)
    for _ in range(100):
        distances = cdist(points, centres, "cityblock")
        labels, before = distances.argmin(axis=1), centres.copy()
        for label in np.unique(labels):
            centres[label] = np.median(points[labels == label], axis=0)
        if np.array_equal(before, centres):
            break
    return distances.min(axis=1).sum(), labels


def k_medoids(points: Floats, request: Request) -> Integers:
    import kmedoids

    distances = pairwise_distances(points.astype(np.float32))
    found = kmedoids.fasterpam(distances, request.clusters, random_state=request.seed, n_cpu=1)
    return np.asarray(found.labels, np.int64)


def gaussian_mixture(points: Floats, request: Request) -> Integers:
    model = GaussianMixture(request.clusters, random_state=request.seed)
    return np.asarray(model.fit_predict(points), np.int64)


def chosen_gaussian_mixture(points: Floats, request: Request, criterion: Criterion) -> Integers:
    """The criterion picks the form of the covariances, and the count unless it is given."""
    most = max(1, min(MOST_CLUSTERS, len(points) // 3))
    models = (
        GaussianMixture(count, covariance_type=form, reg_covar=1e-4, random_state=request.seed)
        for count in ([request.clusters] if request.clusters else range(1, most + 1))
        for form in ("full", "tied", "diag")
    )
    best = min(models, key=lambda model: _judge(model.fit(points), points, criterion))
    return np.asarray(best.predict(points), np.int64)


def _judge(model: GaussianMixture, points: Floats, criterion: Criterion) -> float:
    if criterion != "icl":
        return float(getattr(model, criterion)(points))
    # The integrated completed likelihood is BIC with a charge for clusters that overlap.
    memberships = model.predict_proba(points)
    return float(model.bic(points) - 2 * xlogy(memberships, memberships).sum())


def mean_shift(points: Floats, request: Request) -> Integers:
    bandwidth = cluster.estimate_bandwidth(points, quantile=0.2) or 1.0
    return np.asarray(cluster.MeanShift(bandwidth=bandwidth).fit_predict(points), np.int64)


def dbscan(points: Floats, request: Request) -> Integers:
    """The radius is the one that makes 95% of the rows core points."""
    neighbours = min(_CORE_NEIGHBOURS, len(points))
    reach = NearestNeighbors(n_neighbors=neighbours).fit(points).kneighbors(points)[0][:, -1]
    model = cluster.DBSCAN(max(np.quantile(reach, 0.95), 1e-9), min_samples=neighbours)
    return np.asarray(model.fit_predict(points), np.int64)


def hdbscan(points: Floats, request: Request) -> Integers:
    least = max(2, request.min_size or max(_CORE_NEIGHBOURS, len(points) // 50))
    model = cluster.HDBSCAN(least, min_samples=min(_CORE_NEIGHBOURS, len(points)), copy=True)
    return np.asarray(model.fit_predict(points), np.int64)


def agglomerative(points: Floats, request: Request, linkage: str) -> Integers:
    model = cluster.AgglomerativeClustering(request.clusters, linkage=linkage)
    return np.asarray(model.fit_predict(points), np.int64)


def divisive(points: Floats, request: Request) -> Integers:
    model = cluster.BisectingKMeans(request.clusters, n_init=3, random_state=request.seed)
    return np.asarray(model.fit_predict(points), np.int64)


def birch(points: Floats, request: Request) -> Integers:
    model = cluster.Birch(threshold=0.5, branching_factor=50, n_clusters=request.clusters)
    return np.asarray(model.fit_predict(points), np.int64)


def spectral(points: Floats, request: Request) -> Integers:
    model = cluster.SpectralClustering(
        request.clusters,
        affinity="nearest_neighbors",
        n_neighbors=min(_GRAPH_NEIGHBOURS, max(2, len(points) // 2)),
        assign_labels="cluster_qr",
        random_state=request.seed,
    )
    return np.asarray(model.fit_predict(points), np.int64)


def affinity_propagation(points: Floats, request: Request) -> Integers:
    model = cluster.AffinityPropagation(damping=0.9, max_iter=500, random_state=request.seed)
    return np.asarray(model.fit_predict(points), np.int64)
