"""Takes the dose and most of the drift out of a table of sensor features.

A sensor's response is close to gain x sensitivity x dose ** exponent. In logarithms the dose is
then a shift of a whole row, and a drifting gain is a shift of a column within a period. Neither
step needs to know which column belongs to which sensor.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata
from sklearn.decomposition import PCA

from firedamp.analysis.arrays import Floats, Integers, filled

COMPONENTS = 24
MOST_PERIODS = 16
LEAST_PERIOD_ROWS = 20
_LINEAR_BELOW = 0.05
"""Under this share of its usual size, a feature is mostly noise and may even change sign."""
_CLIP = 4
"""Mean absolute deviations. A failed sensor moves its columns no further than this."""
_MOST_AGAINST_SIGN = 0.1
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Views:
    """The same rows as principal components, in three ways that go wrong differently."""

    periods: Integers
    """Numbered from 0 without gaps, and in order."""
    levels: Floats
    """Log ratios, drift and all. Only these stay true when periods hold different gases."""
    centred: Floats
    """Log ratios about each period's median, which takes out a change of gain."""
    ranks: Floats
    """Ranks within each period, which also take out drift that bends or stretches a feature."""
    doses: Floats
    """The size of each row."""

    def of_rows(self, rows: Integers) -> "Views":
        """The rows must be in order, and include some of every period."""
        return Views(**{name: table[rows] for name, table in vars(self).items()})


def views_of(values: Floats, periods: Integers) -> Views:
    """`values` has NaN for what is missing, and its rows are in order of period."""
    periods = pool_periods(periods)
    # A single column has no ratios: its size is all there is.
    doses = _dose(values) if values.shape[1] > 1 else np.ones_like(values)
    ratios = filled(_log_ratios(values / doses))
    blocks = [_centre(block) for block in np.split(ratios, np.flatnonzero(np.diff(periods)) + 1)]
    centred = np.concatenate(blocks)
    ranks = np.concatenate([rankdata(block, axis=0) / (len(block) + 1) for block in blocks])
    tables = _clipped(_centre(ratios)), _clipped(centred), ranks
    levels, centred, ranks = map(components, tables)
    return Views(periods, levels, centred, ranks, doses[:, 0])


def look_like_responses(values: Floats) -> bool:
    """Whether signs are those of sensors: a feature rises or falls, and a gas may reverse them all.

    Values count by their size, so the noise of a sensor that does not respond is no evidence.
    """
    known = np.where(np.isfinite(values), values, 0)
    signs = np.sign(known)
    directions = np.sign(np.linalg.eigh(signs.T @ signs).eigenvectors[:, -1])
    total = np.abs(known).sum()
    against = (total - np.abs(known @ directions).sum()) / 2
    return bool(against <= _MOST_AGAINST_SIGN * total)


def pool_periods(periods: Integers) -> Integers:
    """Join the smallest neighbours until periods are few, and large enough to show their drift."""
    sizes = np.unique(periods, return_counts=True)[1].tolist()
    while len(sizes) > 1 and (len(sizes) > MOST_PERIODS or min(sizes) < LEAST_PERIOD_ROWS):
        smallest = int(np.argmin(sizes))
        pairs = [first for first in (smallest - 1, smallest) if 0 <= first < len(sizes) - 1]
        first = min(pairs, key=lambda first: sizes[first] + sizes[first + 1])
        sizes[first : first + 2] = [sizes[first] + sizes[first + 1]]
    return np.repeat(np.arange(len(sizes)), sizes)


def _log_ratios(values: Floats) -> Floats:
    """Each value against its column's usual size, on a logarithmic scale."""
    usual = np.exp(_median(_log_sizes(values), axis=0))
    # arcsinh is the logarithm, but for a straight stretch through zero.
    ratios: Floats = np.arcsinh(values / usual / _LINEAR_BELOW)
    return ratios


def _dose(values: Floats) -> Floats:
    """Each row's size, by a round of Tukey's median polish, so that failed sensors do not count."""
    logs = _log_sizes(values)
    columns = _median(logs - _median(logs, axis=1), axis=0)
    levelled = logs - columns
    middle = _median(levelled, axis=1)
    # With few columns a median jumps from one to another. A mean of the nearby values does not.
    nearby = np.nan_to_num(np.clip(levelled - middle, -1, 1))
    dose: Floats = np.exp(middle + nearby.mean(axis=1, keepdims=True))
    return dose


def _log_sizes(values: Floats) -> Floats:
    return np.log(np.where(values == 0, np.nan, np.abs(values)))


def _median(table: Floats, axis: int) -> Floats:
    """Of the values that are known, and 0 where none is."""
    unknown = np.isnan(table).all(axis=axis, keepdims=True)
    medians: Floats = np.nanmedian(np.where(unknown, 0, table), axis=axis, keepdims=True)
    return medians


def _centre(table: Floats) -> Floats:
    """Rounding keeps equal ratios equal in rank."""
    return (table - _median(table, axis=0)).round(9)


def _clipped(centred: Floats) -> Floats:
    spread = np.abs(centred).mean(axis=0)
    clipped: Floats = np.clip(centred / np.where(spread > _ROUNDING, spread, np.inf), -_CLIP, _CLIP)
    return clipped


def components(table: Floats) -> Floats:
    if len(table) < 2 or not np.ptp(table, axis=0).any():
        return np.zeros((len(table), 1))
    pca = PCA(min(COMPONENTS, *table.shape), random_state=0)
    scores: Floats = pca.fit_transform(table)
    return scores[:, pca.explained_variance_ratio_ > _ROUNDING]
