"""What a channel has met before, kept as DenStream micro-clusters.

For most channels these are the levels at which clean air has stood, so that a return from a dip is
not taken for gas. For air quality they are the daily peaks that people and cooking cause.
"""

import math

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import denstream, summary
from firedamp.clustering.kernels.summary import CENTRE, SPREAD
from firedamp.detection.kernels import weather
from firedamp.detection.kernels.layout import DAY, HOUR, LEVEL, RECENT, Record

# Weights are hours. The radius is set from each channel's threshold.
_LEVELS = denstream.settings(epsilon=1.0, decay=1 / DAY, mu=3.0, beta=0.5)
# Points are the logarithms of peaks, and a peak becomes a habit when it has come twice.
_PEAKS = denstream.settings(epsilon=0.35, decay=1 / (30 * DAY), mu=3.0, beta=0.5)
_HABIT_PERIOD = 8 * HOUR
_LEARNING_HABITS = 7 * DAY


@compiled(allocates=False, inline=True)
def _place(track: Record, device: Record, level: float) -> None:
    """Set the scratch point to what this level would be in the anchor's weather."""
    track.scalar[0] = level - weather.effect(track.fit, device.weather, track.anchor)


@compiled(allocates=False)
def learn_level(track: Record, device: Record, time: float, elapsed: float) -> None:
    """Note where clean air stands. Levels change slowly, so a share of the samples will do."""
    if track.samples % RECENT:
        return
    rules = denstream.Settings(
        track.threshold / 4,
        _LEVELS.decay,
        _LEVELS.core_weight,
        _LEVELS.potential_weight,
        _LEVELS.prune_period,
    )
    weight = RECENT * elapsed / HOUR
    _place(track, device, track.level)
    count = int(track.regimes[0, denstream.COUNT])
    _, squared_gap = summary.nearest(track.regimes, 1, 1 + count, track.scalar)
    if squared_gap > track.threshold**2:
        # A heavy micro-cluster would otherwise swallow a light point from any distance.
        denstream.create(track.regimes, rules, track.scalar, time, weight)
    else:
        denstream.learn(track.regimes, rules, track.scalar, time, weight)


@compiled(allocates=False)
def is_return(track: Record, device: Record, time: float) -> bool:
    """Whether, after a fall, the level is back where it has stood for far longer than below."""
    if time - track.fell_at > DAY:
        return False
    model = track.regimes
    _place(track, device, track.level)
    known = int(model[0, denstream.POTENTIAL_COUNT])
    home, squared_gap = summary.nearest(model, 1, 1 + known, track.scalar)
    if home < 0 or squared_gap > max((track.threshold / 2) ** 2, 9 * model[home, SPREAD]):
        return False
    _place(track, device, track.live.expected)
    here, squared_gap = summary.nearest(model, 1, 1 + int(model[0, denstream.COUNT]), track.scalar)
    stay = (time - track.fell_at) / HOUR  # A slow fall leaves no one micro-cluster its weight.
    if squared_gap <= track.threshold**2:
        stay = max(stay, summary.weight_at(model[here], time, _LEVELS.decay))
    return bool(summary.weight_at(model[home], time, _LEVELS.decay) > 2 * stay)


@compiled(allocates=False)
def learn_habit(track: Record, rules: Record, departure: float, time: float) -> None:
    """Cluster each period's peak, and keep the top of the highest habit as the ceiling."""
    before = track.recent[(track.samples - 2) % RECENT] - track.centre[LEVEL]
    track.habit_peak = max(track.habit_peak, min(departure, before))
    if time - track.habit_since < _HABIT_PERIOD or not rules.denstream:
        return
    if track.habit_peak > track.habit_ceiling / 4:
        track.scalar[0] = math.log(track.habit_peak)
        denstream.learn(track.regimes, _PEAKS, track.scalar, time, 1.0)
    track.habit_since, track.habit_peak, track.habit_ceiling = time, 0.0, 0.0
    learning = time - track.born < _LEARNING_HABITS
    habits = track.regimes[0, denstream.COUNT if learning else denstream.POTENTIAL_COUNT]
    for row in range(1, 1 + int(habits)):
        top = track.regimes[row, CENTRE] + math.sqrt(track.regimes[row, SPREAD])
        track.habit_ceiling = max(track.habit_ceiling, math.exp(top))
