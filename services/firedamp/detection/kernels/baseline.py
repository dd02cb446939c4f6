"""Clean air, followed on three time scales.

The centroid follows it over half an hour, the anchor over days, and the reference stays where it
was after the last calibration. A rise too slow to leave one of them behind shows against the next.
"""

import math

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import centroid, mcod, mewma
from firedamp.clustering.kernels.summary import WEIGHT
from firedamp.detection.kernels import regimes, scale, weather
from firedamp.detection.kernels.layout import (
    AIR_QUALITY,
    DAMP,
    DAY,
    HEAT,
    HOUR,
    LEVEL,
    MINUTE,
    NEIGHBOURHOOD,
    RECENT,
    RISING,
    Record,
)

_MEMORY = 30 * MINUTE
_LEAST_MEMORY_IN_SAMPLES = 6
_ANCHOR_MEMORY = 3 * DAY
_SWING_MEMORY = 5 * DAY
_DRIFT_MEMORY = DAY
# The reference is a whole day's mean, taken once the first hours of settling are over.
_REFERENCE_FROM, _REFERENCE_UNTIL = 12 * HOUR, 36 * HOUR
_LONGEST_SETTLING = 20 * MINUTE
_LONGEST_SAMPLING = 30.0
# One sample pulls the centroid as if it lay at most this share of the threshold away.
_PULL = 0.3
_CALM = 8.0
_GRADUAL_SHARE, _GRADUAL_SWINGS = 0.35, 7.0


@compiled(allocates=False, inline=True)
def sample_is_due(track: Record, rules: Record, time: float) -> bool:
    """Learning takes a sample now and then, so that its pace does not depend on the rate."""
    period = max(rules.warm_up / (RECENT + 3), (time - track.born) / 120)
    return bool(time - track.sampled_at >= min(period, _LONGEST_SAMPLING))


@compiled(allocates=False)
def _recent_median(track: Record) -> float:
    for candidate in track.recent:
        below = above = 0
        for other in track.recent:
            below += other < candidate
            above += other > candidate
        if max(below, above) <= RECENT // 2:
            return float(candidate)
    return float(track.level)


@compiled(allocates=False)
def _recent_spread(track: Record, median: float) -> float:
    """The mean distance from the median, without the farthest sample."""
    total = farthest = 0.0
    for level in track.recent:
        total += abs(level - median)
        farthest = max(farthest, abs(level - median))
    return 1.25 * (total - farthest) / (RECENT - 1)


@compiled(allocates=False)
def _is_settling(track: Record) -> bool:
    """Whether the recent samples run nearly all one way, as after switching on."""
    net = travelled = 0.0
    for back in range(1, RECENT):
        newer = track.samples - back
        change = track.recent[newer % RECENT] - track.recent[(newer - 1) % RECENT]
        net += change
        travelled += abs(change)
    return abs(net) > 0.7 * travelled


@compiled(allocates=False)
def return_to(track: Record, device: Record, time: float) -> None:
    """Take the present level for clean air again. A young track has lost its noise too."""
    track.fell_at = 0.0
    if time - track.born < DAY:
        track.ready, track.samples, track.born = False, 0, time
    else:
        _move_to(track, device, track.level)


@compiled(allocates=False)
def _move_to(track: Record, device: Record, level: float) -> None:
    """Put the centroid at this level, in the present weather."""
    centre = track.centre
    centre[LEVEL], centre[HEAT], centre[DAMP] = level, device.weather[HEAT], device.weather[DAMP]
    track.sunk_for = 0.0


@compiled(allocates=False)
def _seed(track: Record, device: Record, rules: Record, time: float, elapsed: float) -> None:
    """Take the recent samples for clean air, and forget whatever came before them."""
    median = _recent_median(track)
    track.spread = _recent_spread(track, median)
    if track.ready or track.had_to_settle:  # Its steps were those of gas, or of settling.
        track.step = min(track.step, max(3 * track.spread, track.grain))
        below_zero = -median if track.role == RISING else 0.0
        track.jump = min(track.jump, max(track.step, below_zero))
        track.mean_step, track.steps = min(track.mean_step, track.step), min(track.steps, 20.0)
    track.point[LEVEL] = median
    track.point[HEAT], track.point[DAMP] = device.weather[HEAT], device.weather[DAMP]
    centroid.reset(track.centroid)
    centroid.learn(track.centroid, track.point, time, RECENT * elapsed, 0.0)
    for axis in range(3):
        track.anchor[axis] = track.point[axis]
    track.seeded, track.spread_before_rise = time, track.spread
    fit = track.fit
    fit.heat_heat = fit.heat_damp = fit.damp_damp = fit.heat_level = fit.damp_level = 0.0
    track.swing = track.sunk_for = track.doubt = track.reference_weight = 0.0
    track.born, track.samples, track.ready = time - RECENT * elapsed, RECENT, True
    track.live.expected = median
    scale.set_threshold(track, rules, time)
    if track.role != AIR_QUALITY:
        weather.solve(track)


@compiled(allocates=False, inline=True)
def _remember(track: Record, time: float, interval: float) -> float:
    """Keep the latest level among the recent samples, and return the time that it stands for."""
    elapsed = min(time - track.sampled_at, _LONGEST_SAMPLING + 2 * interval)
    track.recent[track.samples % RECENT] = track.level
    track.samples += 1
    track.sampled_at = time
    return float(elapsed)


@compiled(allocates=False)
def warm_up(track: Record, device: Record, rules: Record, time: float, interval: float) -> None:
    """Take a sample, and seed the baseline once there are enough and they have settled."""
    elapsed = _remember(track, time, interval)
    age = time - track.born
    if track.samples < RECENT or age < rules.warm_up:
        return
    if age > rules.warm_up + _LONGEST_SETTLING or not _is_settling(track):
        _seed(track, device, rules, time, elapsed)
    else:
        track.had_to_settle = True


@compiled(allocates=False)
def _follow_a_fall(
    track: Record, device: Record, rules: Record, departure: float, time: float, elapsed: float
) -> bool:
    """Move down to a level that has lasted, and tell whether that happened.

    A channel that falls in its first day may have started in gas, so it is seeded afresh. If that
    gas came in gusts, the sign of its end is a calm that lies below the anchor.
    """
    age, fall = time - track.born, -departure
    fallen = fall > track.threshold
    if not fallen and age < DAY and track.anchor[LEVEL] - track.level > track.spread:
        fall = track.anchor[LEVEL] - track.level
        calm = _CALM * max(_recent_spread(track, _recent_median(track)), track.grain)
        fallen = calm < track.spread
    track.sunk_for = max(track.sunk_for + (elapsed if fallen else -elapsed), 0.0)
    if not fallen or track.sunk_for < max(min(age / 4, _MEMORY), RECENT * elapsed / 2):
        return False
    if _recent_spread(track, _recent_median(track)) > fall / 4:
        return False  # It is still on its way down.
    track.fell_at = time
    if age < DAY:
        _seed(track, device, rules, time, elapsed)
    else:
        _move_to(track, device, _recent_median(track))
    return True


@compiled(allocates=False)
def learn(track: Record, device: Record, rules: Record, time: float, interval: float) -> None:
    """Take a sample while there is no leak."""
    elapsed = _remember(track, time, interval)
    centre = track.centre
    change = track.level - centre[LEVEL]
    explained = weather.effect(track.fit, device.weather, centre)
    departure = weather.unexplained(change, explained)

    if track.role != AIR_QUALITY and _follow_a_fall(track, device, rules, departure, time, elapsed):
        return

    track.scalar[0] = departure / track.threshold
    outlier = rules.mcod and mcod.learn(track.window, NEIGHBOURHOOD, track.scalar, time)
    if track.role == AIR_QUALITY:
        regimes.learn_habit(track, rules, departure, time)
        _follow_floor(track, device, time, elapsed)
    elif departure < 0 or not outlier:
        # Gas never lowers a level, so even a lone low reading tells of the noise.
        if -track.threshold < departure < track.threshold / 2:
            scale.learn_spread(track, change - explained, elapsed, time - track.born)
        if rules.cluscta and not outlier and departure > -track.threshold:
            _follow(track, device, departure, time, elapsed)
            regimes.learn_level(track, device, time, elapsed)
    _follow_slowly(track, device, time, elapsed)
    scale.set_threshold(track, rules, time)


@compiled(allocates=False)
def _pull(track: Record, device: Record, level: float, time: float, elapsed: float) -> float:
    """Teach the centroid a level, and return the share of its weight that this had."""
    track.point[LEVEL] = level
    track.point[HEAT], track.point[DAMP] = device.weather[HEAT], device.weather[DAMP]
    memory = max(_MEMORY, _LEAST_MEMORY_IN_SAMPLES * elapsed)
    centroid.hold(track.centroid, time - elapsed, False)
    centroid.learn(track.centroid, track.point, time, elapsed, 1 / (memory * math.log(2.0)))
    share: float = elapsed / track.centroid[centroid.MEAN, WEIGHT]
    track.doubt *= 1 - share / 2
    return share


@compiled(allocates=False)
def _follow(track: Record, device: Record, departure: float, time: float, elapsed: float) -> None:
    reach = _PULL * track.threshold + track.doubt
    reach += weather.allowance(track, device.weather, track.centre)
    level = track.level - max(departure - reach, 0.0)
    weather.learn(track, device, level, time, elapsed)
    _pull(track, device, level, time, elapsed)


@compiled(allocates=False)
def _follow_floor(track: Record, device: Record, time: float, elapsed: float) -> None:
    """In an occupied room clean air is the floor of the readings, which rises only over days."""
    floor = track.centre[LEVEL]
    rise = min(track.level - floor, track.span)
    _pull(track, device, floor + (rise if rise < 0 else rise * _MEMORY / (7 * DAY)), time, elapsed)


@compiled(allocates=False)
def _follow_slowly(track: Record, device: Record, time: float, elapsed: float) -> None:
    """Move the anchor, settle the reference, and chart the drift from it."""
    centre, age = track.centre, time - track.born
    rise = rise_above(track, track.anchor)
    if rise <= 0:
        track.spread_before_rise = track.spread
    usual = max(track.swing, 0.01 * track.span)
    clipped = min(abs(rise), (2.0 if rise > 0 else 4.0) * usual)
    track.swing += elapsed / min(age, _SWING_MEMORY) * (clipped - track.swing)
    share = elapsed / min(age, _ANCHOR_MEMORY)
    for axis in range(3):
        track.anchor[axis] += share * (centre[axis] - track.anchor[axis])
    track.anchor[LEVEL] -= share * max(rise - _PULL * gradual_threshold(track), 0.0)

    if age > _REFERENCE_FROM and (age < _REFERENCE_UNTIL or track.reference_weight == 0):
        track.reference_weight += elapsed
        share = elapsed / track.reference_weight
        for axis in range(3):
            track.reference[axis] += share * (centre[axis] - track.reference[axis])
    elif age >= _REFERENCE_UNTIL:
        smoothing = elapsed / _DRIFT_MEMORY
        track.scalar[0] = rise_above(track, track.reference)
        mewma.update(track.drift, track.scalar, smoothing)
        margin = weather.allowance(track, centre, track.reference)
        track.drift_margin += smoothing * (margin - track.drift_margin)


@compiled(allocates=False, inline=True)
def rise_above(track: Record, origin: Record) -> float:
    """How far the centroid stands above an older point of clean air, weather aside."""
    centre = track.centre
    return float(centre[LEVEL] - origin[LEVEL] - weather.effect(track.fit, centre, origin))


@compiled(allocates=False, inline=True)
def gradual_threshold(track: Record) -> float:
    """Sensors wander, so a rise over hours or days must also be a good part of the signal."""
    # A channel that has never stepped down has room for one coarse step, which a climb is not.
    noise = track.threshold if track.steps else track.own_threshold
    return float(max(_GRADUAL_SHARE * track.span, _GRADUAL_SWINGS * track.swing, 1.5 * noise))
