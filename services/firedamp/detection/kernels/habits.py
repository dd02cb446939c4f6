"""The sixth stage: DenStream tells a place's routine from something new.

An episode is a rise that has ended by itself. Its point is the logarithms of its size, of the part
that came suddenly and of its length, and its hour of the day as a place on a circle. A dense
cluster of mild episodes from several days is a habit. It excuses a rise at about that hour for
as long as the rise is no larger, no more sudden and no longer. Set points never ask it.

A cluster's `LABEL` counts its days, and is negative once an operator has revoked it.
"""

import math

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import denstream, summary
from firedamp.clustering.kernels.denstream import LABEL
from firedamp.clustering.kernels.summary import CENTRE, SPREAD, UPDATED, Floats
from firedamp.detection.kernels.layout import (
    HOUR_X,
    HOUR_Y,
    LENGTH,
    SIZE,
    SUDDEN,
    Departure,
    Reading,
    Record,
)
from firedamp.detection.tuning import DAY

# The scales of the axes, beside that of the size.
PER_SUDDEN, PER_LENGTH, CIRCLE = 0.5, 0.25, 0.7
_LEAST_SUDDEN = 0.25
_LEAST_WEIGHT = 1.5
"""DenStream's βμ: more than one fresh episode."""


@compiled(allocates=False, inline=True)
def _settings(tuning: Record) -> denstream.Settings:
    period = tuning.habit_memory * math.log2(_LEAST_WEIGHT / (_LEAST_WEIGHT - 1))
    decay = 1 / tuning.habit_memory
    return denstream.Settings(tuning.habit_radius, decay, 2 * _LEAST_WEIGHT, _LEAST_WEIGHT, period)


@compiled(allocates=False)
def _place(track: Record, tuning: Record) -> None:
    """Write the episode so far into the scratch point."""
    episode, point = track.episode, track.point
    angle = math.tau * (episode.began % DAY) / DAY
    point[SIZE] = math.log(episode.size)
    point[SUDDEN] = PER_SUDDEN * math.log(max(episode.sudden, _LEAST_SUDDEN * episode.size))
    point[LENGTH] = PER_LENGTH * math.log(episode.seen - episode.began + tuning.short_horizon)
    point[HOUR_X], point[HOUR_Y] = CIRCLE * math.cos(angle), CIRCLE * math.sin(angle)


@compiled(allocates=False)
def _learn(track: Record, tuning: Record) -> None:
    model, settings, time = track.habits, _settings(tuning), track.episode.seen
    _place(track, tuning)
    known = denstream.find(model, settings, track.point, time, 1.0)
    new_day = not known or math.floor(model[known, UPDATED] / DAY) != math.floor(time / DAY)
    row = denstream.learn(model, settings, track.point, time, 1.0)
    model[row, LABEL] += math.copysign(new_day, model[row, LABEL])


@compiled(allocates=False)
def follow(
    track: Record, rules: Record, reading: Reading, level: float, departure: Departure, paused: bool
) -> None:
    """Add a reading to the episode, or end the episode and learn it. `level` is borne out."""
    episode, tuning, profile = track.episode, rules.tuning, track.profile
    if paused:  # Test gas is no routine.
        abandon(track)
    elif departure.score > tuning.episode_from:
        if episode.began == 0:
            episode.began, episode.mild = reading.time, True
            episode.size = episode.sudden = 0.0
        size = level - departure.baseline
        episode.seen, episode.size = reading.time, max(episode.size, size)
        episode.sudden = max(episode.sudden, departure.sudden)
        far_from_set_point = level + size < profile.set_point
        episode.mild &= departure.score <= profile.mild and far_from_set_point
        episode.mild &= not reading.saturated
    elif episode.began and reading.time - episode.seen > rules.clear_after:
        if episode.mild and rules.denstream:
            _learn(track, tuning)
        abandon(track)


@compiled(allocates=False, inline=True)
def abandon(track: Record) -> None:
    track.episode.began, track.episode.excused = 0.0, False


@compiled(allocates=False)
def is_habit(cluster: Floats, tuning: Record, time: float) -> bool:
    """Whether it has come on enough days, and lately enough. It may have been revoked."""
    weight = summary.weight_at(cluster, time, 1 / tuning.habit_memory)
    return bool(abs(cluster[LABEL]) >= tuning.habit_days and weight > _LEAST_WEIGHT)


@compiled(allocates=False)
def reach_of(cluster: Floats, tuning: Record) -> float:
    """How far past its centre a habit covers."""
    return float(math.sqrt(cluster[SPREAD]) + tuning.habit_radius)


@compiled(allocates=False)
def excuses(track: Record, tuning: Record) -> bool:
    """Whether a habit covers the episode so far."""
    episode, model, point = track.episode, track.habits, track.point
    if not (episode.began and episode.mild):
        return False
    _place(track, tuning)
    for row in range(1, 1 + int(model[0, denstream.POTENTIAL_COUNT])):
        cluster = model[row]
        centre, reach = cluster[CENTRE:], reach_of(cluster, tuning)
        beyond = max(
            point[SIZE] - centre[SIZE],
            (point[SUDDEN] - centre[SUDDEN]) / PER_SUDDEN,
            (point[LENGTH] - centre[LENGTH]) / PER_LENGTH,
            math.hypot(point[HOUR_X] - centre[HOUR_X], point[HOUR_Y] - centre[HOUR_Y]),
        )
        if beyond <= reach and cluster[LABEL] > 0 and is_habit(cluster, tuning, episode.seen):
            episode.excused = True
            return True
    return False
