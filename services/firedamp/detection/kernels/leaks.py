"""The chart that decides when gas has come and when it has gone."""

from typing import NamedTuple

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import mewma
from firedamp.detection.kernels import baseline, regimes, scale, weather
from firedamp.detection.kernels.layout import AIR_QUALITY, DAY, HOUR, LEVEL, MINUTE, Record

_SMOOTHING_TIME = 3.0
_TOP_WEIGHT = 0.5
# Scores are clipped, so that a glitch of a second or two cannot fill the chart. One reading of a
# slow device stands for more time, and may count for more.
_TOP_SCORE, _TOP_SCORE_WHEN_SLOW = 1.8, 3.3
_RAISED = 0.4
"""A reading that scores this much bears out the one before or after it."""
_PUFF, _PUFFS_WITHIN, _SLOW = 1.5, 4.5, 30.0
_SPIKE_MEMORY = 1000
_LEAST_MOVES, _STEP_CAUTION = 3, 3.0
_LONGEST_REWARMING, _STILL_HIGH = 15 * MINUTE, 0.97
_RECURS_WITHIN = HOUR
_LATE_CAUTION = 1.5


class Sample(NamedTuple):
    """One reading of one channel."""

    level: float
    time: float
    elapsed: float
    interval: float
    lateness: float
    """How far it lies behind the channel's newest reading."""
    saturated: bool
    stuck: bool


@compiled(allocates=False)
def judge(chart: Record, track: Record, device: Record, rules: Record, sample: Sample) -> None:
    """Chart one reading, and begin or end the channel's leak."""
    air = device.late_weather if sample.lateness > 0 else device.weather
    change = sample.level - track.centre[LEVEL] if track.ready else 0.0
    explained = weather.effect(track.fit, air, track.centre)
    allowance = weather.allowance(track, air, track.centre)
    chart.expected = track.centre[LEVEL] + explained
    previous, chart.excess = chart.excess, change - explained
    if chart.leaking:
        chart.threshold = chart.threshold or track.threshold  # It began saturated, unlearned.
        chart.peak = max(chart.peak, chart.threshold, min(chart.excess, previous))
        _look_for_end(chart, track, device, rules, sample, allowance)
        return

    _set_threshold(chart, track, sample, allowance)
    excess = weather.unexplained(change, explained)
    score = _score(chart, track, sample, excess, previous)
    convinced = _is_convinced(chart, track, rules, sample, score)
    if _is_rewarming(chart, track, sample, excess, previous) or not convinced:
        return
    if _is_return(track, device, rules, sample):
        baseline.return_to(track, device, sample.time)
    else:
        _begin(chart, sample.time, min(chart.excess, previous), False)


@compiled(allocates=False, inline=True)
def _follows_gap(sample: Sample) -> bool:
    return sample.elapsed > 1.75 * sample.interval + 5


@compiled(allocates=False, inline=True)
def _set_threshold(chart: Record, track: Record, sample: Sample, allowance: float) -> None:
    if _follows_gap(sample) and sample.lateness == 0:
        # Days without power leave a metal oxide reading high for days.
        unpowered = min(0.1 * sample.elapsed / DAY, 0.35) * track.span
        track.doubt = max(track.doubt, scale.wander(track, sample.elapsed) + unpowered)
    chart.threshold = track.threshold + track.doubt + allowance
    if sample.lateness > 0:
        chart.threshold = _LATE_CAUTION * chart.threshold + scale.wander(track, sample.lateness)


@compiled(allocates=False, inline=True)
def _score(chart: Record, track: Record, sample: Sample, excess: float, previous: float) -> float:
    """The excess in thresholds. Where values hold, a rise in one jump may be only a coarse step."""
    if sample.saturated or not track.ready:
        return _TOP_SCORE * sample.saturated
    score: float = excess / chart.threshold
    if sample.lateness > 0:
        return score
    track.spikes = track.spikes * (1 - 1 / _SPIKE_MEMORY)
    track.spikes += score < -0.6 and previous > -_RAISED * chart.threshold
    if score < _RAISED:
        track.moves = 0.0
        # A spike upwards may be a puff of gas, so it counts for less, and not soon after a leak.
        lone = chart.run == 1 and previous > _PUFF * chart.threshold
        track.spikes += 0.4 * (lone and sample.time - chart.gas_seen > _RECURS_WITHIN)
    holds = (track.steps > 0 or track.jump > 0) and track.hold > 1.5 * sample.interval
    return score / _STEP_CAUTION if holds and track.moves < _LEAST_MOVES else score


@compiled(allocates=False, inline=True)
def _is_convinced(
    chart: Record, track: Record, rules: Record, sample: Sample, score: float
) -> bool:
    """Whether the readings up to this one show gas. No lone reading does."""
    smoothing = _smoothing(rules, sample)
    top = _TOP_SCORE + (_TOP_SCORE_WHEN_SLOW - _TOP_SCORE) * (smoothing / _TOP_WEIGHT) ** 2
    full = _smooth(chart, track, min(score, top), smoothing) >= 1
    chart.run = chart.run + 1 if score > _RAISED else 0
    # A slow device may catch a meandering plume twice in a short time, but not twice in a row.
    again = False
    if score > _PUFF and sample.interval >= _SLOW:
        again = 0 < sample.time - chart.puffed_at < _PUFFS_WITHIN * sample.interval
        chart.puffed_at = sample.time
    if not rules.mewma:
        return full
    # Where spikes are common, two will now and then come together by chance.
    if track.spikes > 1.5:
        return bool(full and chart.run >= 3)
    return bool(again or (full and chart.run >= 2))


@compiled(allocates=False, inline=True)
def _smoothing(rules: Record, sample: Sample) -> float:
    if not rules.mewma:
        return 1.0
    return min(mewma.smoothing_over(sample.elapsed, _SMOOTHING_TIME), _TOP_WEIGHT)


@compiled(allocates=False, inline=True)
def _smooth(chart: Record, track: Record, score: float, smoothing: float) -> float:
    track.scalar[0] = max(score, 0.0)
    mewma.update(chart.evidence, track.scalar, smoothing)
    return float(chart.evidence[mewma.SMOOTHED])


@compiled(allocates=False)
def _is_rewarming(
    chart: Record, track: Record, sample: Sample, excess: float, previous: float
) -> bool:
    """A heated sensor reads like gas when its power returns, and then falls without a pause."""
    still_high = _STILL_HIGH * chart.rewarming_excess
    # A device that reports in short bursts has a gap before each, and must not be excused for ever.
    unchecked = chart.rewarming_until == chart.rewarming_checked + _LONGEST_REWARMING
    never_fell = unchecked and sample.time > chart.rewarming_checked and previous > still_high
    if _follows_gap(sample) and excess > chart.threshold / 2 and not never_fell:
        chart.rewarming_until = sample.time + _LONGEST_REWARMING
    elif sample.time >= chart.rewarming_until:
        return False
    elif sample.time - chart.rewarming_checked < 15.0:
        return True
    elif excess > still_high or excess < chart.threshold / 4:
        fell_for = sample.time - (chart.rewarming_until - _LONGEST_REWARMING)
        if fell_for > max(MINUTE, 2.5 * sample.interval) and sample.lateness == 0:
            track.doubt = max(track.doubt, track.threshold)  # Noise hides the last of the fall.
        chart.rewarming_until = 0.0
        return bool(fell_for > MINUTE)
    chart.rewarming_excess, chart.rewarming_checked = excess, sample.time
    return True


@compiled(allocates=False, inline=True)
def _is_return(track: Record, device: Record, rules: Record, sample: Sample) -> bool:
    applies = rules.denstream and track.role != AIR_QUALITY and not sample.saturated
    return bool(applies and sample.lateness == 0 and regimes.is_return(track, device, sample.time))


@compiled(allocates=False)
def _begin(chart: Record, time: float, excess: float, gradual: bool) -> None:
    chart.recurring = time - chart.gas_seen < _RECURS_WITHIN
    chart.leaking, chart.gradual, chart.run = True, gradual, 0
    chart.began = chart.gas_seen = chart.reported_at = time
    chart.peak = chart.reported_peak = max(excess, chart.threshold)


@compiled(allocates=False)
def _look_for_end(
    chart: Record, track: Record, device: Record, rules: Record, sample: Sample, allowance: float
) -> None:
    # Half the threshold, and more as the held baseline ages, but never much of the leak itself.
    unseen = 6 * HOUR if chart.gradual else sample.time - chart.began
    stale = (chart.threshold + allowance) / 2 + scale.wander(track, unseen)
    clean_below = max(chart.threshold / 2, min(stale, chart.peak / 4))
    score = chart.excess / (2 * clean_below) if track.ready else 0.0
    score = _TOP_SCORE if sample.saturated else min(score, _TOP_SCORE)
    raised = min(_smooth(chart, track, score, _smoothing(rules, sample)), score) > 0.5
    if raised and (chart.gradual or not _is_return(track, device, rules, sample)):
        chart.gas_seen = sample.time
        return

    # A first short puff clears quickly; gas that comes and goes is given the full time.
    brief = max(MINUTE, 10 * sample.interval, chart.gas_seen - chart.began)
    wait = rules.clear_after if chart.recurring else min(brief, rules.clear_after)
    if sample.stuck or _follows_gap(sample) or sample.time - chart.gas_seen <= wait:
        return
    chart.leaking = False
    mewma.reset(chart.evidence)
    if raised:
        baseline.return_to(track, device, sample.time)
    elif sample.lateness == 0:
        track.doubt = max(track.doubt, 2 * clean_below - track.threshold - allowance)


@compiled(allocates=False)
def judge_gradual(track: Record, rules: Record, time: float) -> None:
    """Raise a leak that the centroid has followed, and take the baseline back to the anchor."""
    if track.role == AIR_QUALITY:
        return
    centre, anchor, chart = track.centre, track.anchor, track.live
    explained = weather.effect(track.fit, centre, anchor)
    rise = weather.unexplained(centre[LEVEL] - anchor[LEVEL], explained)
    threshold = baseline.gradual_threshold(track) / rules.sensitivity
    if rise > threshold and rise > threshold + weather.allowance(track, centre, anchor):
        chart.expected -= rise
        for axis in range(3):
            centre[axis] = anchor[axis]
        chart.threshold = threshold
        _begin(chart, time, rise, True)
