"""The sixth stage: DenStream tells a place's routine from something new.

An episode is the span of one leak alarm. Once it has ended by itself, a mild one becomes a point:
the logarithms of its size and its length, whether it came suddenly, and its hour of the day as a
place on a circle. A dense cluster from several days is a habit. It excuses an episode at about
that hour for as long as it is no larger, no more sudden and no longer. Set points never ask it.

A cluster's `LABEL` counts its days, and is negative once an operator has revoked it.
"""

import math

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import denstream, summary
from firedamp.clustering.kernels.denstream import LABEL
from firedamp.clustering.kernels.summary import CENTRE, SPREAD, UPDATED, Floats
from firedamp.detection.kernels.layout import HOUR_X, HOUR_Y, LENGTH, SIZE, SUDDEN, Reading, Record
from firedamp.detection.tuning import DAY

# The lengths of the other axes, beside that of the size.
PER_SUDDEN, PER_LENGTH, CIRCLE = 0.5, 0.25, 0.7
_LEAST_WEIGHT = 1.5
"""DenStream's βμ: more than one fresh episode."""


@compiled(allocates=False, inline=True)
def _settings(tuning: Record) -> denstream.Settings:
    period = tuning.habit_memory * math.log2(_LEAST_WEIGHT / (_LEAST_WEIGHT - 1))
    decay = 1 / tuning.habit_memory
    return denstream.Settings(tuning.habit_radius, decay, 2 * _LEAST_WEIGHT, _LEAST_WEIGHT, period)


@compiled(allocates=False)
def _place(chart: Record, tuning: Record, point: Floats) -> None:
    """Write the episode so far as a point."""
    angle = math.tau * (chart.began % DAY) / DAY
    point[SIZE], point[SUDDEN] = math.log(chart.rise), PER_SUDDEN * (not chart.gradual)
    point[LENGTH] = PER_LENGTH * math.log(chart.gas_seen - chart.began + tuning.short_horizon)
    point[HOUR_X], point[HOUR_Y] = CIRCLE * math.cos(angle), CIRCLE * math.sin(angle)


@compiled(allocates=False, inline=True)
def begin(track: Record, chart: Record) -> None:
    """Mild rises soon after strong gas are the edges of the same plumes, and no routine."""
    episode, time = chart.episode, chart.gas_seen
    since_strong = min(abs(time - episode.strong_at), abs(time - track.live.episode.strong_at))
    episode.mild = episode.excused = since_strong > DAY
    episode.made_habit = False


@compiled(allocates=False)
def follow(track: Record, chart: Record, tuning: Record, reading: Reading, paused: bool) -> None:
    """Take in a reading of gas. Test gas is no routine."""
    episode, profile = chart.episode, track.profile
    most = profile.mild * chart.threshold / min(profile.dullness, 1.0)
    is_strong = reading.saturated or not 0 < chart.rise <= most
    if is_strong and not paused:
        episode.strong_at = reading.time
    episode.mild &= (
        not (is_strong or paused) and chart.baseline + 2 * chart.rise < profile.set_point
    )
    episode.excused = episode.excused and episode.mild and _is_covered(track, chart, tuning)


@compiled(allocates=False)
def learn(track: Record, rules: Record) -> None:
    """Cluster the live episode, which has ended by itself."""
    chart, model, tuning = track.live, track.habits, rules.tuning
    if not (chart.episode.mild and rules.denstream):
        return
    time, settings = chart.gas_seen, _settings(tuning)
    _place(chart, tuning, track.point)
    known = denstream.find(model, settings, track.point, time, 1.0)
    was_habit = known and is_habit(model[known], tuning, time)
    new_day = not known or math.floor(model[known, UPDATED] / DAY) != math.floor(time / DAY)
    cluster = model[denstream.learn(model, settings, track.point, time, 1.0)]
    cluster[LABEL] += new_day and cluster[LABEL] >= 0
    chart.episode.made_habit = (
        cluster[LABEL] > 0 and not was_habit and is_habit(cluster, tuning, time)
    )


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
def _is_covered(track: Record, chart: Record, tuning: Record) -> bool:
    """Whether a habit covers the episode so far, and none that was revoked does."""
    model, point, is_covered = track.habits, track.point, False
    _place(chart, tuning, point)
    for row in range(1, 1 + int(model[0, denstream.POTENTIAL_COUNT])):
        cluster = model[row]
        centre = cluster[CENTRE:]
        beyond = max(
            point[SIZE] - centre[SIZE],
            (point[SUDDEN] - centre[SUDDEN]) / PER_SUDDEN,
            (point[LENGTH] - centre[LENGTH]) / PER_LENGTH,
            math.hypot(point[HOUR_X] - centre[HOUR_X], point[HOUR_Y] - centre[HOUR_Y]),
        )
        if beyond <= reach_of(cluster, tuning):
            if cluster[LABEL] < 0:
                return False
            is_covered |= is_habit(cluster, tuning, chart.gas_seen)
    return is_covered
