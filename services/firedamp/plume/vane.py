"""How far a site's vane is turned from true north, learned from the releases that it has seen."""

import numpy as np

from firedamp.plume.arrays import Floats
from firedamp.plume.candidates import Candidates
from firedamp.plume.locating import normalised
from firedamp.plume.rose import Rose

TURNS = np.radians(np.arange(-20.0, 21, 5))
_USUAL_TURN = np.radians(8.0)
"""Vanes are set by eye or by a compass, and magnetic north is often this far from true."""
_MOST_EVIDENCE = 4.0
"""One release gives at most these log odds, so that a misread one cannot turn the vane far."""
_KEPT = 0.9
"""The share of the evidence that outlives each release, since a vane may be set anew."""


def vane_error(evidence: Floats) -> float:
    """The radians to add to what the vane says."""
    return float(_probabilities(evidence) @ TURNS)


def vane_doubt(evidence: Floats) -> float:
    """The standard deviation of the vane's error."""
    return float(np.sqrt(_probabilities(evidence) @ (TURNS - vane_error(evidence)) ** 2))


def _probabilities(evidence: Floats) -> Floats:
    return normalised(evidence - 0.5 * (TURNS / _USUAL_TURN) ** 2)


def with_release(evidence: Floats, rose: Rose, among: Candidates, applied: float) -> Floats:
    """The evidence for each of `TURNS`, after a rose that is already turned by `applied`."""
    fits = np.array([rose.fit(among.points, turn - applied).log_likelihood for turn in TURNS])
    support = np.exp(fits - fits.max()) @ among.prior
    return np.asarray(_KEPT * evidence + np.log(support / support.max() + np.exp(-_MOST_EVIDENCE)))
