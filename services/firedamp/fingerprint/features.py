"""The steady-state and transient features of one exposure.

The transients are those of Vergara et al. 2012 (doi:10.1016/j.snb.2012.01.074): the steepest rise
and fall of each channel at three degrees of smoothing. All features grow with the response, so
that one division takes the dose out of them.
"""

import numpy as np
from numpy.typing import NDArray

from firedamp.fingerprint.pattern import Floats

SMOOTHING_S = (5, 20, 80)
FEATURES = (
    "steady",
    *(f"rise_{seconds}s" for seconds in SMOOTHING_S),
    *(f"fall_{seconds}s" for seconds in SMOOTHING_S),
)
_PLATEAU = 0.8
"""Readings above this share of the peak make up the steady state."""


def plateau(responses: Floats, noise: Floats) -> NDArray[np.intp]:
    """The rows, of a table of readings by channels, at which the exposure is near its height."""
    total = (responses / noise).sum(axis=1)
    # The 95th percentile stands in for the peak, which may be a spike.
    peak = np.quantile(total[total >= min(0.1 * total.max(), total.max())], 0.95, method="lower")
    return np.flatnonzero(total >= min(_PLATEAU * peak, peak))


def features(seconds: Floats, responses: Floats, noise: Floats) -> Floats:
    """A table of `FEATURES` by channels, from complete readings that start in clean air."""
    steady = np.median(responses[plateau(responses, noise)], axis=0)
    slopes = [_slopes(seconds, responses, span) for span in SMOOTHING_S]
    rises = [slope.max(axis=0) for slope in slopes]
    falls = [-slope.min(axis=0) for slope in slopes]
    return np.array([steady, *rises, *falls])


def _slopes(seconds: Floats, responses: Floats, span_s: float) -> Floats:
    """The change per second over the span before each reading, whatever the sampling rate."""
    earlier = np.column_stack([np.interp(seconds - span_s, seconds, each) for each in responses.T])
    slopes: Floats = (responses - earlier) / span_s
    return slopes
