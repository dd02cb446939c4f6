"""How good a clustering is: against true labels, and by its own shape."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics

from firedamp.analysis.arrays import NOISE, Floats, Integers, count_clusters, sample_evenly

PAIRWISE_ROWS = 2_000
"""The silhouette and Dunn's index compare every pair of rows, so larger tables are sampled."""


def external_scores(truth: NDArray[Any], labels: Integers) -> dict[str, float]:
    """Agreement with the true labels. Noise counts as one more cluster."""
    truth = np.unique(truth, return_inverse=True)[1]
    homogeneity, completeness, v_measure = metrics.homogeneity_completeness_v_measure(truth, labels)
    scores = {
        "homogeneity": homogeneity,
        "completeness": completeness,
        "v_measure": v_measure,
        "rand": metrics.rand_score(truth, labels),
        "adjusted_rand": metrics.adjusted_rand_score(truth, labels),
        "fowlkes_mallows": metrics.fowlkes_mallows_score(truth, labels),
        "mutual_information": metrics.mutual_info_score(truth, labels),
        "normalized_mutual_information": metrics.normalized_mutual_info_score(truth, labels),
        "adjusted_mutual_information": metrics.adjusted_mutual_info_score(truth, labels),
    }
    return {name: float(score) for name, score in scores.items()}


def internal_scores(points: Floats, labels: Integers) -> dict[str, float]:
    """Indices that need no labels, leaving out noise. One that is undefined is absent."""
    points, labels = points[labels != NOISE], labels[labels != NOISE]
    if not 1 < count_clusters(labels) < len(labels):
        return {}
    rows = _pairwise_sample(labels)
    distances = squareform(pdist(points[rows]))
    scores = {
        "silhouette": _silhouette(distances, labels, rows),
        "davies_bouldin": metrics.davies_bouldin_score(points, labels),
        "calinski_harabasz": metrics.calinski_harabasz_score(points, labels),
        "dunn": dunn(distances, labels[rows]),
        "unexplained_variance": unexplained_variance(points, labels),
    }
    return {name: float(score) for name, score in scores.items() if np.isfinite(score)}


def dunn(distances: Floats, labels: Integers) -> float:
    """The least distance between two clusters over the greatest distance within one."""
    together = labels[:, None] == labels
    diameter = distances.max(where=together, initial=0)
    return float(distances.min(where=~together, initial=np.inf) / diameter) if diameter else np.nan


def unexplained_variance(points: Floats, labels: Integers) -> float:
    """The share of the sum of squares that lies within clusters: the height of the elbow curve."""
    within = sum(_sum_of_squares(points[labels == label]) for label in np.unique(labels))
    return within / total if (total := _sum_of_squares(points)) else np.nan


def elbow(curve: Mapping[int, float]) -> int | None:
    """The cluster count at which a falling curve lies furthest below the line between its ends."""
    counts = sorted(curve)
    if len(counts) < 3:
        return None
    heights = np.array([curve[count] for count in counts])
    chord = np.interp(counts, [counts[0], counts[-1]], heights[[0, -1]])
    return counts[int(np.argmax(chord - heights))]


def _sum_of_squares(points: Floats) -> float:
    return float(((points - points.mean(axis=0)) ** 2).sum())


def _pairwise_sample(labels: Integers) -> Integers:
    """An even share of each cluster, so that a small one is not missed."""
    return sample_evenly(labels, PAIRWISE_ROWS, np.random.default_rng(0))


def _silhouette(distances: Floats, labels: Integers, rows: Integers) -> float:
    """The mean over all rows, in which each sampled row stands for its share of its cluster."""
    sampled = labels[rows]
    if count_clusters(sampled) == len(sampled):
        return np.nan
    each = metrics.silhouette_samples(distances, sampled, metric="precomputed")
    weights = np.bincount(labels)[sampled] / np.bincount(sampled)[sampled]
    return float(np.average(each, weights=weights))
