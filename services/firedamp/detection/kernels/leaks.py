"""The chart that decides when gas has come and when it has gone."""

from firedamp.clustering.kernels import mewma
from firedamp.compiled import compiled
from firedamp.detection.kernels import baseline, regimes, scale, weather
from firedamp.detection.kernels.layout import AIR_QUALITY, DAY, HOUR, LEVEL, MINUTE, Record

_SMOOTHING_TIME = 3.0
# A reading scores at most this and weighs at most that, so no lone reading can raise an alarm.
_TOP_SCORE, _TOP_WEIGHT = 1.8, 0.5
_LONGEST_REWARMING = 15 * MINUTE
_RECURS_WITHIN = HOUR
_LATE_CAUTION = 1.5


@compiled(allocates=False, inline=True)
def _chart(chart: Record, track: Record, rules: Record, score: float, elapsed: float) -> float:
    """Smooth a score, in units of the threshold, into the evidence for gas."""
    track.scalar[0] = min(max(score, 0.0), _TOP_SCORE)
    smoothing = min(mewma.smoothing_over(elapsed, _SMOOTHING_TIME), _TOP_WEIGHT)
    mewma.update(chart.evidence, track.scalar, smoothing if rules.mewma else 1.0)
    return float(chart.evidence[mewma.SMOOTHED])


@compiled(allocates=False)
def _is_rewarming(chart: Record, excess: float, time: float, after_gap: bool) -> bool:
    """A heated sensor reads like gas when its power returns, and then falls without a pause."""
    if after_gap and excess > chart.threshold / 2:
        chart.rewarming_until = time + _LONGEST_REWARMING
    elif time >= chart.rewarming_until:
        return False
    elif time - chart.rewarming_checked < 15.0:
        return True
    elif excess > 0.97 * chart.rewarming_excess or excess < chart.threshold / 4:
        chart.rewarming_until = 0.0
        return False
    chart.rewarming_excess, chart.rewarming_checked = excess, time
    return True


@compiled(allocates=False)
def _begin(chart: Record, time: float, excess: float, gradual: bool) -> None:
    chart.recurring = time - chart.gas_seen < _RECURS_WITHIN
    chart.leaking, chart.gradual = True, gradual
    chart.began = chart.gas_seen = chart.reported_at = time
    chart.peak = chart.reported_peak = max(excess, chart.threshold)


@compiled(allocates=False, inline=True)
def _clearing_level(chart: Record, track: Record, allowance: float, time: float) -> float:
    """Half the threshold, and more as the held baseline ages, but never much of the leak itself."""
    unseen = 6 * HOUR if chart.gradual else time - chart.began
    stale = (chart.threshold + allowance) / 2 + scale.wander(track, unseen)
    return float(max(min(chart.threshold, chart.peak) / 2, min(stale, chart.peak / 4)))


@compiled(allocates=False, inline=True)
def _clearing_time(chart: Record, rules: Record, interval: float) -> float:
    """A first short puff clears quickly; gas that comes and goes is given the full time."""
    brief = max(MINUTE, 10 * interval, chart.gas_seen - chart.began)
    return float(max(rules.clear_after if chart.recurring else min(brief, rules.clear_after), 0.0))


@compiled(allocates=False)
def judge(
    chart: Record,
    track: Record,
    device: Record,
    rules: Record,
    level: float,
    time: float,
    elapsed: float,
    interval: float,
    lateness: float,
    saturated: bool,
    stuck: bool,
) -> None:
    """Chart one reading. `lateness` is how far it lies behind the channel's newest."""
    centre = track.centre
    change = level - centre[LEVEL] if track.ready else 0.0
    air = device.late_weather if lateness > 0 else device.weather
    explained = weather.effect(track.fit, air, centre)
    allowance = weather.allowance(track, air, centre)
    chart.expected = centre[LEVEL] + explained
    previous, chart.excess = chart.excess, change - explained

    if chart.leaking:
        clearing = _clearing_level(chart, track, allowance, time)
        score = chart.excess / (2 * clearing) if track.ready else 0.0
        chart.peak = max(chart.peak, min(chart.excess, previous))
        if _chart(chart, track, rules, _TOP_SCORE if saturated else score, elapsed) > 0.5:
            chart.gas_seen = time
        elif not stuck and time - chart.gas_seen > _clearing_time(chart, rules, interval):
            chart.leaking = False
            if lateness == 0:
                track.doubt = max(track.doubt, 2 * clearing - track.threshold - allowance)
        return

    after_gap = elapsed > 1.75 * interval + 5
    if after_gap and lateness == 0:
        # Days without power leave a metal oxide reading high for days.
        unpowered = min(0.1 * elapsed / DAY, 0.35) * track.span
        track.doubt = max(track.doubt, scale.wander(track, elapsed) + unpowered)
    chart.threshold = track.threshold + track.doubt + allowance
    if lateness > 0:
        chart.threshold = _LATE_CAUTION * chart.threshold + scale.wander(track, lateness)
    excess = weather.unexplained(change, explained)
    score = excess / chart.threshold if track.ready else 0.0
    evidence = _chart(chart, track, rules, _TOP_SCORE if saturated else score, elapsed)
    if (
        _is_rewarming(chart, excess, time, after_gap)
        or evidence < 1
        or not (saturated or score > 0.5)
    ):
        return
    if lateness == 0 and not saturated and _is_return(track, device, rules, time):
        baseline.move_to(track, device, level)
    else:
        _begin(chart, time, min(chart.excess, max(previous, chart.excess / 2)), False)


@compiled(allocates=False, inline=True)
def _is_return(track: Record, device: Record, rules: Record, time: float) -> bool:
    return bool(
        rules.denstream and track.role != AIR_QUALITY and regimes.is_return(track, device, time)
    )


@compiled(allocates=False)
def judge_gradual(track: Record, rules: Record, time: float) -> None:
    """Raise a leak that the centroid has followed, and take the baseline back to the anchor."""
    centre, anchor, chart = track.centre, track.anchor, track.live
    rise = weather.unexplained(
        centre[LEVEL] - anchor[LEVEL], weather.effect(track.fit, centre, anchor)
    )
    threshold = baseline.gradual_threshold(track) / rules.sensitivity
    if rise > threshold and rise > threshold + weather.allowance(track, centre, anchor):
        chart.expected -= rise
        for axis in range(3):
            centre[axis] = anchor[axis]
        chart.threshold = threshold
        _begin(chart, time, rise, True)
