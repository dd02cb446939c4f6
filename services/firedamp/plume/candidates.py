"""The points that a release might come from, and how likely each is before any gas is seen."""

import math
from dataclasses import dataclass

import numpy as np

from firedamp.domain.inventory import USUAL_HEIGHT_M
from firedamp.plume.arrays import Flags, Floats, Integers
from firedamp.plume.layout import Layout

UNLISTED, OUTSIDE = -1, -2
"""The groups of points that belong to no listed source."""

_GRID_SIDE = 36
_LEAST_SIDE_M = 80.0
_MARGIN = 0.15
"""How far the grid reaches beyond the sensors, as a share of their span."""
_EQUIPMENT_RADIUS_M = 4.0
"""A listed position stands for a group of equipment. A leak lies about this far from it."""
_MOST_SOURCES = 32
_PRIOR_OUTSIDE = 0.05
_PRIOR_UNLISTED = 0.05


def _ring(count: int) -> Floats:
    angles = np.arange(count) * math.tau / count
    return np.column_stack([np.sin(angles), np.cos(angles), np.zeros(count)])


_AROUND = _EQUIPMENT_RADIUS_M * np.vstack([np.zeros(3), _ring(6), 2 * _ring(12)])
_AROUND_SHARES = np.exp(-0.5 * (_AROUND**2).sum(axis=1) / _EQUIPMENT_RADIUS_M**2)


@dataclass(frozen=True, slots=True, eq=False)
class Candidates:
    points: Floats
    groups: Integers
    """The index of each point's listed source, or `UNLISTED` or `OUTSIDE`."""
    prior: Floats
    step_m: float

    def thinned(self, count: int) -> "Candidates":
        """Keep the `count` likeliest points on listed sources, and as many for the rest."""
        listed, free = np.flatnonzero(self.groups >= 0), np.flatnonzero(self.groups < 0)
        stride = len(free) // count + 1
        likeliest = listed[np.argsort(-self.prior[listed], kind="stable")[:count]]
        kept = np.concatenate([likeliest, free[::stride]])
        prior = np.where(self.groups >= 0, self.prior, stride * self.prior)[kept]
        return Candidates(self.points[kept], self.groups[kept], prior, self.step_m)


def candidates(layout: Layout, sensors: Floats) -> Candidates:
    """Points on each listed source, a grid among these sensors, and rings far around them."""
    low, high = sensors[:, :2].min(axis=0), sensors[:, :2].max(axis=0)
    sides = np.maximum(high - low + 2 * _MARGIN * np.max(high - low), _LEAST_SIDE_M)
    step_m = math.sqrt(sides.prod()) / _GRID_SIDE
    centre = np.array([*(low + high) / 2, USUAL_HEIGHT_M])
    axes = (np.arange(-side / 2, side / 2, step_m) + step_m / 2 for side in sides)
    east, north = np.meshgrid(*axes)
    grid = centre + np.column_stack([east.ravel(), north.ravel(), np.zeros(east.size)])
    free = np.vstack([grid, *(centre + spans * sides.max() * _ring(48) for spans in (0.8, 1.5, 3))])
    on_site = _within(free, np.vstack([layout.device_points, layout.source_points]), step_m)

    nearest = np.argsort(np.linalg.norm(layout.source_points - centre, axis=1))[:_MOST_SOURCES]
    listed = (layout.source_points[nearest, None] + _AROUND).reshape(-1, 3)
    groups = np.concatenate([nearest.repeat(len(_AROUND)), np.where(on_site, UNLISTED, OUTSIDE)])
    prior = np.concatenate([np.tile(_AROUND_SHARES, len(nearest)), np.ones(len(free))])
    unlisted = _PRIOR_UNLISTED if len(listed) else 1 - _PRIOR_OUTSIDE
    for part, share in (
        (groups >= 0, 1 - _PRIOR_OUTSIDE - unlisted),
        (groups == UNLISTED, unlisted),
        (groups == OUTSIDE, _PRIOR_OUTSIDE),
    ):
        prior[part] *= share / max(prior[part].sum(), 1)
    return Candidates(np.vstack([listed, free]), groups, prior / prior.sum(), step_m)


def _within(points: Floats, corners: Floats, margin_m: float) -> Flags:
    """Whether each point is inside the convex outline of the corners."""
    outwards = _ring(24).T
    return np.asarray(np.all(points @ outwards <= (corners @ outwards).max(axis=0) + margin_m, 1))
