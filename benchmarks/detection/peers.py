"""What a user would otherwise set up. Each gives the spans in which a device is in alarm."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from benchmarks.detection.scoring import Span
from firedamp.domain.channels import role_of
from firedamp.domain.readings import Readings

Floats, Flags = NDArray[np.float64], NDArray[np.bool_]
Rule = Callable[[Floats], Flags]

_WINDOW = 60


def _sigma(values: Floats, multiple: float) -> Flags:
    flags = np.zeros(len(values), np.bool_)
    for column in values.T:
        before = sliding_window_view(column[:-1], _WINDOW)
        flags[_WINDOW:] |= column[_WINDOW:] > before.mean(axis=1) + multiple * before.std(axis=1)
    return flags


def _half_space_trees(values: Floats) -> Flags:
    from river import anomaly, preprocessing

    scaler = preprocessing.MinMaxScaler()
    trees = anomaly.QuantileFilter(anomaly.HalfSpaceTrees(seed=0), q=0.95)
    flags = []
    for row in values.tolist():
        scaler.learn_one(point := dict(enumerate(row)))
        point = scaler.transform_one(point)
        score = trees.score_one(point)
        flags.append(score > 0 and trees.classify(score))
        trees.learn_one(point)
    return np.array(flags)


SIGMA_RULES: dict[str, Rule] = {
    f"{multiple} sigma over {_WINDOW} readings": partial(_sigma, multiple=multiple)
    for multiple in (3, 6)
}
METHANE_RULES: dict[str, Rule] = {
    "river HalfSpaceTrees, top 5%": _half_space_trees,
    "Fixed 3 ppm, with hindsight": lambda values: (values > 3).any(axis=1),
}


def spans(readings: Readings, rule: Rule, until: float) -> list[Span]:
    found: list[Span] = []
    for device in readings.by_device():
        gas = [role_of(channel).watched for channel in device.channels]
        flags = np.r_[False, rule(device.values[:, gas]), False]
        edges = np.r_[device.times / 1000, until][np.flatnonzero(np.diff(flags))]
        found += zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True)
    return found
