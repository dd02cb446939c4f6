"""Finds where the gas comes from, by the winds in which each sensor did and did not see it."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from firedamp.plume.arrays import Floats
from firedamp.plume.candidates import OUTSIDE, UNLISTED, Candidates
from firedamp.plume.layout import Layout
from firedamp.plume.rose import Fit, Rose

Origin = Literal["listed", "unlisted", "outside", "unknown"]
"""Listed equipment, another place on the site, beyond the site, or too calm to tell."""

_DRAWS = 24
_RATE_WANDER = 1.0
"""How far the logarithms of two rough estimates of one rate usually lie apart."""
_PAIR_ODDS = 2.5
"""The log odds by which two sources must beat one."""
_LEAST_SHARE = 0.1
"""A second source that explains less of the gas cannot be told from the plume's own errors."""
_PAIR_POINTS = 200


@dataclass(slots=True)
class Whereabouts:
    """A summary of the probabilities of all the candidates."""

    origin: Origin
    source: str | None
    probability: float
    centre: Floats
    best: Floats
    """The likeliest single point. Where the probability is spread out, the centre may fit badly."""
    covariance: Floats
    draws: Floats
    """Equally likely points."""

    @classmethod
    def at(cls, point: Floats) -> "Whereabouts":
        """A first guess."""
        return cls("unknown", None, 0.0, point, point, 9 * np.eye(2), point[None])

    @property
    def doubt_m(self) -> float:
        """The standard deviation of the position in the direction in which it is best known."""
        return math.sqrt(np.linalg.eigvalsh(self.covariance)[0])

    def meets(self, other: "Whereabouts") -> bool:
        if self.source and other.source:
            return self.source == other.source
        return math.dist(self.centre[:2], other.centre[:2]) < 3 * min(self.doubt_m, other.doubt_m)

    def outline(self) -> Floats:
        """East and north of twelve corners of the ellipse that holds 90% of the probability."""
        angles = np.arange(12) * math.tau / 12
        circle = math.sqrt(-2 * math.log(0.1)) * np.array([np.cos(angles), np.sin(angles)])
        return np.asarray(self.centre[:2] + (np.linalg.cholesky(self.covariance) @ circle).T)


def normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return np.asarray(weights / weights.sum())


def _probabilities(fit: Fit, among: Candidates) -> Floats:
    return normalised(fit.log_likelihood + np.log(among.prior))


def place_of(rose: Rose, among: Candidates, layout: Layout) -> Whereabouts:
    """Pick the likeliest source, or none of them, and describe where in it the gas comes from."""
    probabilities = _probabilities(rose.fit(among.points), among)
    shares = np.bincount(among.groups - OUTSIDE, probabilities)
    group = int(shares.argmax()) + OUTSIDE
    weights = np.where(among.groups == group, probabilities, 0) / shares.max()
    centre = weights @ among.points
    # The region allows for the other groups too, except the far rings, which would swamp it.
    rivals = np.where((among.groups == OUTSIDE) & (group != OUTSIDE), 0, probabilities)
    offsets = (among.points - centre)[:, :2]
    covariance = (rivals * offsets.T) @ offsets / rivals.sum() + np.eye(2) * among.step_m**2 / 2
    draws = among.points[np.searchsorted(weights.cumsum(), (np.arange(_DRAWS) + 0.5) / _DRAWS)]
    origin: Origin = "listed" if group >= 0 else "unlisted" if group == UNLISTED else "outside"
    source = layout.sources[group] if group >= 0 else None
    best = among.points[weights.argmax()]
    return Whereabouts(origin, source, float(shares.max()), centre, best, covariance, draws)


def odds_of_one_source(first: Rose, second: Rose, among: Candidates) -> float:
    """The Bayes factor for one place and rate behind both roses, against two of each."""
    fits = first.fit(among.points), second.fit(among.points)
    one, other = (_probabilities(each, among) for each in fits)
    apart = np.log((fits[0].kmol_h + 1e-30) / (fits[1].kmol_h + 1e-30)) / _RATE_WANDER
    return float(np.sum(one * other / among.prior * np.exp(-0.5 * apart**2)))


def two_sources(rose: Rose, among: Candidates) -> list[tuple[Floats, float]]:
    """The points and rates of two sources that explain the rose far better than any one, if any."""
    among = among.thinned(_PAIR_POINTS)
    pairs, log_prior = rose.fit_pairs(among.points), np.log(among.prior)
    balanced = np.minimum(pairs.share, pairs.share.T) > _LEAST_SHARE
    both = np.where(balanced, pairs.log_likelihood + log_prior + log_prior[:, None], -np.inf)
    single = pairs.log_likelihood.diagonal() + log_prior
    gain = np.logaddexp.reduce(both, axis=None) - np.logaddexp.reduce(single)
    one, other = np.unravel_index(both.argmax(), both.shape)
    if gain < _PAIR_ODDS:
        return []
    return [(among.points[a], float(pairs.kmol_h[a, b])) for a, b in ((one, other), (other, one))]
