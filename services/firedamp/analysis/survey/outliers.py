"""Isolation forests, which mark the rows that few random cuts set apart."""

import numpy as np
from sklearn.ensemble import IsolationForest

from firedamp.analysis.arrays import Floats, Mask

_TREES = 100
_ROWS_PER_TREE = 256
_OUTLYING = 0.5
"""The score above which a row is an outlier, as in scikit-learn's forest."""


def no_outliers(points: Floats, seed: int) -> Mask:
    return np.zeros(len(points), np.bool_)


def isolation_forest(points: Floats, seed: int) -> Mask:
    forest = IsolationForest(n_estimators=_TREES, random_state=seed)
    outlying: Mask = forest.fit_predict(points) < 0
    return outlying


def extended_isolation_forest(points: Floats, seed: int) -> Mask:
    return extended_isolation_scores(points, seed) > _OUTLYING


def extended_isolation_scores(points: Floats, seed: int) -> Floats:
    """Hariri, Carrasco Kind and Brunner 2019: cuts at any angle, and not only along the axes."""
    rng = np.random.default_rng(seed)
    size = min(_ROWS_PER_TREE, len(points))
    depths = sum(
        _depths(rng.choice(points, size, replace=False), points, rng) for _ in range(_TREES)
    )
    scores: Floats = np.exp2(-np.divide(depths, _TREES * max(_mean_depth(size), 1)))
    return scores


def _depths(sample: Floats, points: Floats, rng: np.random.Generator) -> Floats:
    """Grow one tree on the sample, sending all the points down it as it grows."""
    deepest = np.ceil(np.log2(len(sample)))
    depths = np.empty(len(points))
    nodes = [(sample, np.arange(len(points)), 0)]
    while nodes:
        sample, rows, depth = nodes.pop()
        if depth >= deepest or len(sample) <= 1:
            depths[rows] = depth + _mean_depth(len(sample))
            continue
        normal = rng.normal(size=points.shape[1])
        cut = rng.uniform(sample.min(axis=0), sample.max(axis=0)) @ normal
        sample_side, side = sample @ normal < cut, points[rows] @ normal < cut
        nodes.append((sample[sample_side], rows[side], depth + 1))
        nodes.append((sample[~sample_side], rows[~side], depth + 1))
    return depths


def _mean_depth(rows: int) -> float:
    """How many more cuts it would take, on average, to isolate one of this many rows."""
    if rows <= 2:
        return max(rows - 1, 0)
    return float(2 * (np.log(rows - 1) + np.euler_gamma) - 2 * (rows - 1) / rows)
