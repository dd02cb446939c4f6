"""Array types and the small operations that several methods share."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.impute import KNNImputer

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

NOISE = -1
"""The label of a row that belongs to no cluster."""
_DONOR_ROWS = 1_000


def sample_rows(count: int, limit: int, seed: int) -> Integers:
    """The positions, in order, of at most `limit` rows drawn at random."""
    if count <= limit:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, limit, replace=False))


def sample_evenly(groups: Integers, limit: int, rng: np.random.Generator) -> Integers:
    """At most `limit` positions, in order, shared among the groups as evenly as their sizes let."""
    shuffled = rng.permutation(len(groups))
    by_group = shuffled[np.argsort(groups[shuffled], kind="stable")]
    turn = np.arange(len(groups)) - np.searchsorted(groups[by_group], groups[by_group])
    return np.sort(by_group[np.argsort(turn, kind="stable")[:limit]])


def numbered_by_size(labels: Integers) -> Integers:
    """The same clusters numbered from 0, the largest first. Noise stays noise."""
    clustered = labels != NOISE
    _, positions, sizes = np.unique(labels[clustered], return_inverse=True, return_counts=True)
    numbers = np.full(len(labels), NOISE)
    numbers[clustered] = np.argsort(np.argsort(-sizes, kind="stable"))[positions]
    return numbers


def count_clusters(labels: Integers) -> int:
    return len(np.unique(labels[labels != NOISE]))


def standardised(values: Floats) -> Floats:
    """Columns with mean 0 and variance 1. Missing values are filled in."""
    known = np.ma.masked_invalid(values)
    return filled(((known - known.mean(axis=0)) / known.std(axis=0)).filled(np.nan))


def filled(table: Floats) -> Floats:
    """Take each NaN from the most similar rows. A column's average would make false clusters."""
    table = np.where(np.isnan(table).all(axis=0), 0, table)
    if np.isnan(table).any():
        donors = table[sample_rows(len(table), _DONOR_ROWS, seed=0)]
        table = KNNImputer(keep_empty_features=True).fit(donors).transform(table)
    return table
