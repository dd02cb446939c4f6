"""Clusters readings into clean air and levels of gas, which even one channel can tell apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from firedamp.analysis.arrays import Floats, Integers
from firedamp.analysis.history.cutting import EXPOSED_ABOVE
from firedamp.analysis.history.device import Study
from firedamp.analysis.metrics import internal_scores

_MOST_REGIMES = 4


@dataclass(frozen=True)
class Regimes:
    labels: Integers
    """For the studies' sampled readings, end to end. 0 is the cleanest air."""
    heights: Floats
    """Each reading's highest channel, in spreads above the baseline."""
    scores: dict[str, float]


def find_regimes(studies: Sequence[Study], seed: int) -> Regimes:
    """For devices with the same channels. With no exposure there is one regime, and no score."""
    heights = np.concatenate([study.sample_heights for study in studies])
    best = Regimes(np.zeros(len(heights), np.int64), heights, {})
    if not any(study.exposures for study in studies):
        return best
    # Linear within the noise and logarithmic above it, so that one great plume does not decide.
    points = np.arcsinh(heights.clip(min=-EXPOSED_ABOVE) / EXPOSED_ABOVE).round(3)[:, None]
    for count in range(2, min(_MOST_REGIMES, len(np.unique(points))) + 1):
        model = KMeans(count, n_init=3, random_state=seed).fit(points)
        labels = np.argsort(np.argsort(model.cluster_centers_[:, 0]))[model.labels_]
        scores = internal_scores(points, labels)
        if scores.get("silhouette", -1) > best.scores.get("silhouette", -1):
            best = Regimes(labels, heights, scores)
    return best
