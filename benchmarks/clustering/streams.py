"""Labelled synthetic streams. Noise is labelled -1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firedamp.clustering.kernels.summary import NOISE, Floats, Integers

CLUSTERS = 5
RADIUS = 0.07
# The paper gives speeds as the distance covered in this many points.
SPEED_POINTS = 500
PAPER_SPEEDS = (0.001, 0.01, 0.1)
# The paper does not say how often a speed changes.
_POINTS_PER_LEG = 2000


class Stream(NamedTuple):
    points: Floats
    labels: Integers


def moving_clusters(
    length: int,
    width: int,
    noise: float,
    seed: int,
    *,
    still: int = 0,
    speeds: Sequence[float] = (0.01,),
) -> Stream:
    """Five balls that bounce around the unit cube, and uniform noise.

    As in MOA's RandomRBFGeneratorEvents, a point's distance from its centre is uniform, and
    clusters may cross. Directions are isotropic, which MOA's are only in two dimensions.
    """
    rng = np.random.default_rng(seed)
    labels = rng.integers(CLUSTERS, size=length)
    points = _directions(rng, length, width) * rng.uniform(0, RADIUS, (length, 1))
    for label, start in enumerate(_separate_starts(rng, width)):
        legs = rng.choice(speeds, length // _POINTS_PER_LEG + 1) * (label >= still)
        travelled = np.cumsum(np.repeat(legs / SPEED_POINTS, _POINTS_PER_LEG))[:length]
        members = labels == label
        points[members] += _reflect(start + travelled[members, None] * _directions(rng, 1, width))
    return _with_noise(rng, points, labels, noise)


def paper_stream(length: int, noise: float, seed: int) -> Stream:
    """The paper's stream: two still clusters, and three whose speed changes."""
    return moving_clusters(length, 2, noise, seed, still=2, speeds=PAPER_SPEEDS)


def gaussian_blobs(length: int, width: int, noise: float, seed: int) -> Stream:
    """Five still normal clusters with the same mean squared radius as the balls."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(CLUSTERS, size=length)
    offsets = rng.normal(0, RADIUS / np.sqrt(3 * width), (length, width))
    return _with_noise(rng, _separate_starts(rng, width)[labels] + offsets, labels, noise)


def rings(length: int, noise: float, seed: int) -> Stream:
    """Two concentric rings, which no centre can tell apart."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=length)
    radii = rng.normal(0.15 + 0.25 * labels, 0.01)
    return _with_noise(rng, 0.5 + _directions(rng, length, 2) * radii[:, None], labels, noise)


def _directions(rng: np.random.Generator, count: int, width: int) -> Floats:
    vectors = rng.normal(size=(count, width))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def _separate_starts(rng: np.random.Generator, width: int) -> Floats:
    if width < 2:
        raise ValueError("five separate clusters need at least two features")
    while True:
        starts = rng.uniform(RADIUS, 1 - RADIUS, (CLUSTERS, width))
        gaps = np.linalg.norm(starts[:, None] - starts, axis=2)
        if gaps[np.triu_indices(CLUSTERS, 1)].min() > 3 * RADIUS:
            return starts


def _reflect(positions: Floats) -> Floats:
    span = 1 - 2 * RADIUS
    folded: Floats = 1 - RADIUS - np.abs((positions - RADIUS) % (2 * span) - span)
    return folded


def _with_noise(rng: np.random.Generator, points: Floats, labels: Integers, share: float) -> Stream:
    is_noise = rng.random(len(points)) < share
    points[is_noise] = rng.random((is_noise.sum(), points.shape[1]))
    return Stream(points, np.where(is_noise, NOISE, labels))
