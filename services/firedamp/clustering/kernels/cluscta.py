"""ClusCTA-MEWMA's step: filter a point, give it to a tracked centroid, and chart it for drift.

Reclustering, which is rare and heavy, is left to the caller.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import centroid, mcod, mewma, summary
from firedamp.clustering.kernels.centroid import CONCENTRATION, MEAN, SCATTER, SLOPE
from firedamp.clustering.kernels.summary import CENTRE, NOISE, OWN, WEIGHT, Floats, Integers

# The tally: points, inliers and their squared error since the last review, the usual error, the
# tracks in use, the drifts, and the number of the point that raised the latest.
POINTS, INLIERS, ERROR, USUAL_ERROR, TRACKS, DRIFTS, LAST_DRIFT = range(7)
# Columns of a reference, the summary of a cluster's points since its last drift: residuals in
# its scatter matrix, the times that its whitener has been fitted to them, its drifts, and
# the pardons that it may still grant.
SAMPLES, FITTINGS, DRIFT_COUNT, DRIFT_TIME, PARDONS = range(OWN, OWN + 5)
# What the caller must do before the next point.
NOTHING, RECLUSTER, REFILTER = range(3)

# A cluster is charted once its covariance rests on this many points, plus some for each
# feature. The estimate is renewed as they double, and then kept.
_FIRST_SAMPLES, _SAMPLES_PER_FEATURE, _MOST_FITTINGS = 60, 5, 6
# The filter rejects the leading edge of a moving cluster, which would make its track lag. So a
# rejected point within this many radii is pardoned. Inliers earn the pardons, one each, or a
# track whose cluster had gone would feed on noise.
_PARDON_RADII, _MOST_PARDONS = 2.5, 10
# Recluster when the error is this many times the usual: its least so far, let rise slowly.
_ERROR_RATIO = 2.0
_USUAL_ERROR_RISE = 1.05


class Settings(NamedTuple):
    """The filter, the tracks' decay and gate, the chart, and the points between reviews."""

    window: mcod.Settings
    decay: float
    gate: float
    smoothing: float
    limit: float
    review_period: int


class Model(NamedTuple):
    """The filter's window, the tally, and for each cluster its track and its drift chart."""

    window: Floats
    weights: Floats
    tally: Floats
    tracks: Floats
    references: Floats
    scatters: Floats
    whiteners: Floats
    charts: Floats
    scratch: Floats


def empty(clusters: int, window: mcod.Settings, width: int) -> Model:
    """Return a model that has learned nothing."""
    return Model(
        window=np.zeros(mcod.shape(window, width)),
        weights=np.zeros(1 + window.window),
        tally=np.zeros(LAST_DRIFT + 1),
        tracks=np.zeros((clusters, *centroid.shape(width))),
        references=np.zeros((clusters, CENTRE + width)),
        scatters=np.zeros((clusters, width, width)),
        whiteners=np.zeros((clusters, width, width)),
        charts=np.zeros((clusters, *mewma.shape(width))),
        scratch=np.zeros((2, width)),
    )


@compiled(allocates=False)
def learn_many(
    model: Model, rules: Settings, points: Floats, times: Floats, weights: Floats
) -> tuple[int, int]:
    """Learn points until the caller has a job to do; return how many, and the job."""
    tally = model.tally
    for index in range(len(points)):
        point, time = points[index], times[index]
        model.weights[mcod.row_of(rules.window, int(model.window[0, mcod.SEEN]))] = weights[index]
        is_noise = mcod.learn(model.window, rules.window, point, time)
        tally[POINTS] += 1
        tally[INLIERS] += not is_noise
        if tally[TRACKS]:
            _track(model, rules, point, time, weights[index], is_noise)
        if tally[POINTS] >= rules.review_period:
            job = _review(tally)
            if job != NOTHING:
                return index + 1, job
    return len(points), NOTHING


@compiled(allocates=False, inline=True)
def _track(
    model: Model, rules: Settings, point: Floats, time: float, weight: float, is_noise: bool
) -> None:
    cluster, distance = nearest(model.tracks[: int(model.tally[TRACKS])], point, time)
    track, reference = model.tracks[cluster], model.references[cluster]
    spread = squared_radius(track)
    if is_noise:
        if not reference[PARDONS] or distance > _PARDON_RADII**2 * spread:
            return
        reference[PARDONS] -= 1
    else:
        reference[PARDONS] = min(reference[PARDONS] + 1, _MOST_PARDONS)
        model.tally[ERROR] += distance
    if reference[FITTINGS]:
        _chart(model, rules, cluster, point, time)
    if distance <= rules.gate**2 * spread:
        if reference[FITTINGS] < _MOST_FITTINGS:
            _learn_covariance(model, cluster, point, time)
        centroid.learn(track, point, time, weight, rules.decay)


@compiled(allocates=False, reorder_sums=True)
def nearest(tracks: Floats, point: Floats, time: float) -> tuple[int, float]:
    """Return the track expected nearest to the point at `time`, and its squared distance."""
    best, least = NOISE, math.inf
    for cluster in range(len(tracks)):
        mean, slopes = tracks[cluster, MEAN], tracks[cluster, SLOPE]
        ahead, distance = centroid.lead(tracks[cluster], time), 0.0
        for axis in range(len(point)):
            distance += (mean[CENTRE + axis] + ahead * slopes[CENTRE + axis] - point[axis]) ** 2
        if distance < least:
            best, least = cluster, distance
    return best, least


@compiled(allocates=False, reorder_sums=True)
def squared_radius(track: Floats) -> float:
    """Return the mean squared distance from the moving centroid to expect of a new point."""
    total, size = 0.0, 0.0
    scatter, mean = track[SCATTER], track[MEAN]
    for axis in range(track.shape[1] - CENTRE):
        total += scatter[CENTRE + axis]
        size += mean[CENTRE + axis] ** 2
    # A line fitted to few points hugs them, and one fitted exactly is still off by rounding.
    optimism: float = (1 + 4 * mean[CONCENTRATION]) / max(1 - 2 * mean[CONCENTRATION], 0.25)
    return optimism * total + 1e-24 * size + 1e-12 * float(mean[summary.SPREAD])


@compiled(allocates=False, inline=True)
def _learn_covariance(model: Model, cluster: int, point: Floats, time: float) -> None:
    """Measure scatter about the moving centroid, so that drift cannot hide in it."""
    track, reference = model.tracks[cluster], model.references[cluster]
    scatter, residual, width = model.scatters[cluster], model.scratch[0], len(point)
    centroid.predict(track, time, residual)
    for axis in range(width):
        residual[axis] -= point[axis]
    for axis in range(width):
        row, factor = scatter[axis], residual[axis]
        for other in range(axis + 1):
            row[other] += factor * residual[other]
    reference[SAMPLES] += 1
    first_fitting = _FIRST_SAMPLES + _SAMPLES_PER_FEATURE * width
    if reference[SAMPLES] == first_fitting << int(reference[FITTINGS]):
        # This divisor makes the inverse unbiased, and the inverse is what the chart uses.
        divisor = reference[SAMPLES] - width - 1
        mewma.fit_whitener(model.whiteners[cluster], scatter, divisor, track[MEAN, CENTRE:])
        reference[FITTINGS] += 1


@compiled(allocates=False, inline=True)
def _chart(model: Model, rules: Settings, cluster: int, point: Floats, time: float) -> None:
    """Chart a point against the mean of those before it, which assumes that nothing moves."""
    reference, chart = model.references[cluster], model.charts[cluster]
    gap, residual = model.scratch[0], model.scratch[1]
    # Scaled so, the gaps from a running mean are independent and have the points' covariance.
    scale = math.sqrt(reference[WEIGHT] / (reference[WEIGHT] + 1))
    for axis in range(len(point)):
        gap[axis] = scale * (point[axis] - reference[CENTRE + axis])
    mewma.whiten(model.whiteners[cluster], gap, residual)
    summary.add(reference, point, 1.0, 0.0)
    if mewma.update(chart, residual, rules.smoothing) > rules.limit:
        mewma.reset(chart)
        reference[WEIGHT] = 0
        reference[DRIFT_COUNT] += 1
        reference[DRIFT_TIME] = time
        model.tally[DRIFTS] += 1
        model.tally[LAST_DRIFT] = model.window[0, mcod.SEEN]


@compiled(allocates=False)
def _review(tally: Floats) -> int:
    points, inliers, error = tally[POINTS], tally[INLIERS], tally[ERROR] / tally[INLIERS]
    tally[POINTS] = tally[INLIERS] = tally[ERROR] = 0
    if inliers < points / 2:
        return REFILTER
    usual = tally[USUAL_ERROR] if tally[USUAL_ERROR] > 0 else error
    tally[USUAL_ERROR] = min(error, usual * _USUAL_ERROR_RISE)
    return RECLUSTER if error > _ERROR_RATIO * usual else NOTHING


@compiled(allocates=False)
def refit(tracks: Floats, centres: Floats, table: Floats, decay: float) -> None:
    """Fit a new track to the points nearest each centre, from a table in time order."""
    for cluster in range(len(tracks)):
        centroid.reset(tracks[cluster])
    for index in range(len(table)):
        row, point = table[index], table[index, CENTRE:]
        cluster = summary.nearest(centres, 0, len(centres), point)[0]
        centroid.learn(tracks[cluster], point, row[summary.UPDATED], row[WEIGHT], decay)


@compiled(allocates=False)
def assign(tracks: Floats, gate: float, time: float, points: Floats, labels: Integers) -> None:
    """Write each point's nearest track at `time`, or noise if it is outside that one's gate."""
    for index in range(len(points)):
        cluster, distance = nearest(tracks, points[index], time)
        inside = cluster != NOISE and distance <= gate**2 * squared_radius(tracks[cluster])
        labels[index] = cluster if inside else NOISE
