"""Checks on what users pass in. Each returns the value in the form that the kernels need."""

from __future__ import annotations

import datetime
import math
import numbers
from typing import Any, cast

import numpy as np

from firedamp.clustering.kernels.summary import Floats
from firedamp.domain.errors import FiredampError

# Weighted sums of squares of values up to this size cannot overflow.
LARGEST = 1e50
MOST_FEATURES = 4096


class ClusteringError(FiredampError, ValueError):
    """A parameter, point or saved model that cannot be used. The model is left as it was."""


def count(name: str, value: Any, least: int = 1, most: int = 100_000) -> int:
    """Return a parameter that must be a whole number in a range."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise ClusteringError(f"{name} must be a whole number, not {value!r}")
    if not least <= int(value) <= most:
        raise ClusteringError(f"{name} must be from {least} to {most}, not {value}")
    return int(value)


def number(name: str, value: Any, least: float = 1 / LARGEST, most: float = LARGEST) -> float:
    """Return a parameter that must be a number in a range; by default, any above 0."""
    if isinstance(value, bool) or not isinstance(value, float | int | numbers.Real):
        raise ClusteringError(f"{name} must be a number, not {value!r}")
    if not least <= cast(float, value) <= most:
        lower = "above 0" if least == 1 / LARGEST else f"at least {least:g}"
        raise ClusteringError(f"{name} must be {lower} and at most {most:g}, not {value}")
    return float(value)


def optional(name: str, value: Any, least: float = 1 / LARGEST) -> float | None:
    """Return a positive parameter that may be left for the model to choose."""
    return None if value is None else number(name, value, least)


def seed(value: Any) -> int | None:
    """Return a random seed."""
    return None if value is None else count("seed", value, 0, 2**32 - 1)


def floats(name: str, values: Any) -> Floats:
    """Return finite numbers as an array that the kernels accept."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "fiubO":
            raise TypeError(f"got {array.dtype.name}")
        array = np.require(array, np.float64, ["C", "A", "W"])
    except (TypeError, ValueError, OverflowError) as error:
        raise ClusteringError(f"{name} must hold numbers, in rows of one length: {error}") from None
    if array.size and not -LARGEST <= array.min() <= array.max() <= LARGEST:
        place = np.argwhere(~(np.abs(array) <= LARGEST))[0].tolist()
        raise ClusteringError(f"{name}{place or ''} {not_finite(array[tuple(place)])}")
    return array


def not_finite(value: Any) -> str:
    """Say what is wrong with a value that is not a usable number."""
    if not isinstance(value, numbers.Real):
        return f"is {value!r}, not a number"
    return f"is {value}; values must be finite, and no larger than {LARGEST:g}"


def is_usable(*values: Any) -> bool:
    """Tell, in one quick call, whether all are numbers of a usable size."""
    try:
        return math.hypot(*values) <= LARGEST or all(abs(value) <= LARGEST for value in values)
    except (TypeError, OverflowError):
        return False


def time(value: Any) -> float:
    """Return one timestamp as a number. Dates become seconds."""
    if isinstance(value, datetime.datetime | np.datetime64):
        return float(times([value], 1)[0])
    return number("t", value, -LARGEST)


def times(values: Any, length: int) -> Floats:
    """Return a timestamp for each of `length` points. Dates become seconds."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        array = (array - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    elif array.size and all(isinstance(value, datetime.datetime) for value in array.flat):
        # Like NumPy's, a date without a zone is read as UTC, whose clock never turns back.
        zoned = (value.replace(tzinfo=value.tzinfo or datetime.UTC) for value in array.flat)
        array = np.reshape([value.timestamp() for value in zoned], array.shape)
    return _one_each("t", array, length)


def weights(values: Any, length: int) -> Floats:
    """Return a weight for each of `length` points."""
    if values is None:
        return np.ones(length)
    array = _one_each("w", values, length)
    if length:
        number("w", array.min())
    return array


def _one_each(name: str, values: Any, length: int) -> Floats:
    array = floats(name, values)
    if array.ndim == 0:
        return np.full(length, array)
    if array.shape != (length,):
        raise ClusteringError(f"{name} has shape {array.shape}, but there are {length} points")
    return array
