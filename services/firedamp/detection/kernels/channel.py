"""Everything that is done with one value of one channel."""

import math

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import mewma
from firedamp.detection.kernels import baseline, faults, leaks, limits, scale, weather
from firedamp.detection.kernels.layout import (
    DAMP,
    DAY,
    FROZEN,
    GAS,
    HEAT,
    LEVEL,
    MINUTE,
    NONE,
    PROGRESS,
    REVIEW,
    REVIEW_EVERY,
    RISING,
    SATURATED,
    Record,
    Table,
)

_START_UP = 10 * MINUTE
_BACKGROUND = 0.01
"""Clean air may hold up to this share of a gas's first set point, as it does of methane."""


@compiled(allocates=False)
def judge_newest(
    finding: Record, gauge: Record, tracks: Table, doses: Table, device: Record, rules: Record
) -> None:
    """Judge the finding's value, and fill in the conditions before and after it."""
    time, value = finding.time, finding.value
    finding.before = gauge.conditions
    conditions = faults.note_possibility(gauge, value, time)
    if faults.is_impossible(gauge, value):
        finding.after = gauge.conditions = gauge.conditions | conditions
        return
    elapsed = time - gauge.time if gauge.time else 0.0
    usual = gauge.interval or elapsed
    gauge.time, gauge.value, gauge.interval = time, value, usual
    if gauge.track != NONE:
        track: Record = tracks[gauge.track]
        conditions |= _watch(gauge, track, device, rules, elapsed)
        finding.news = _progress(track.live, time) | _review(track, time)
    conditions |= limits.set_points(gauge, gauge.live, gauge.conditions, value, time)
    if gauge.dose != NONE:
        dose: Record = doses[gauge.dose]
        limits.add_to_dose(dose, value, time, elapsed if elapsed < 3 * usual else usual, time)
        conditions |= limits.averages(dose, gauge.conditions, time)
    gauge.interval += 0.2 * (min(elapsed, 3 * usual) - usual)
    gauge.longest_gap = max(gauge.longest_gap, min(elapsed, time - device.resumed))
    device.interval = gauge.interval or device.interval
    finding.after = gauge.conditions = conditions


@compiled(allocates=False)
def judge_late(
    finding: Record, gauge: Record, tracks: Table, doses: Table, device: Record, rules: Record
) -> None:
    """Judge an older value against the limits and the held baseline, learning nothing."""
    time, value = finding.time, finding.value
    finding.late = True
    finding.before = finding.after = gauge.late_conditions
    if faults.is_impossible(gauge, value) or time == gauge.late_time:
        return
    elapsed = abs(time - gauge.late_time)
    gauge.late_time, gauge.late_arrival = time, gauge.time
    conditions = limits.set_points(gauge, gauge.late, gauge.late_conditions, value, time)
    if gauge.dose != NONE:
        limits.add_to_dose(doses[gauge.dose], value, time, min(elapsed, gauge.interval), gauge.time)
    if gauge.track != NONE and not _was_warming_up(tracks[gauge.track], time):
        track: Record = tracks[gauge.track]
        level, saturated = scale.orient(gauge.role, value), faults.is_saturated(gauge, value)
        lateness, chart = gauge.time - time, track.late
        sample = leaks.Sample(level, time, elapsed, gauge.interval, lateness, saturated, False)
        chart.gas_seen = min(chart.gas_seen, time)
        leaks.judge(chart, track, device, rules, sample)
        conditions |= GAS if chart.leaking else 0
        finding.news = _progress(chart, time)
    finding.after = gauge.late_conditions = conditions


@compiled(allocates=False, inline=True)
def _was_warming_up(track: Record, time: float) -> bool:
    """A repeat of the sensor's own start-up would look like gas."""
    return bool(track.started <= time <= track.seeded)


@compiled(allocates=False)
def _watch(gauge: Record, track: Record, device: Record, rules: Record, elapsed: float) -> int:
    """Judge a gas channel's newest value, say if it is to be learned, and return conditions."""
    level, time, interval = scale.orient(gauge.role, gauge.value), gauge.time, gauge.interval
    saturated = faults.is_saturated(gauge, gauge.value)
    if elapsed > 3 * interval and level == track.level:
        track.changed_at += elapsed - interval  # Nothing is known of the value during a gap.
    _take_in(gauge, track, rules, level)
    if not (track.fit.followed[HEAT] and track.fit.followed[DAMP]):
        weather.adopt(track, device, time)
    unchanged = time > track.changed_at
    stuck = unchanged and faults.is_stuck(track, time)
    sample = leaks.Sample(level, time, elapsed, interval, 0.0, saturated, stuck)
    chart = track.live
    leaks.judge(chart, track, device, rules, sample)
    blind = saturated or device.paused or time < chart.rewarming_until
    if not blind and baseline.sample_is_due(track, rules, time):
        if not track.ready:
            baseline.warm_up(track, device, rules, time, interval)
        elif chart.leaking:
            track.habit_peak = max(track.habit_peak, chart.peak)
        else:
            # A sensor that started in gas, and reports clean air as a flat zero, is not stuck.
            gauge.to_learn = not stuck or (level == 0 and time - track.born < DAY)

    conditions = GAS if chart.leaking else 0
    if not saturated:
        gauge.unsaturated_seen = time
        if unchanged and faults.is_frozen(track, rules, time, interval):
            conditions |= FROZEN
    elif chart.leaking and time - max(gauge.unsaturated_seen, chart.began) >= MINUTE:
        conditions |= SATURATED
    return conditions


@compiled(allocates=False, inline=True)
def _was_starting_up(gauge: Record, track: Record) -> bool:
    """Some sensors send zeros at first. What follows them is gas only if a set point says so."""
    only_zeros = track.level == track.grain == 0 and gauge.time - track.born < _START_UP
    is_gas = track.ready and gauge.role == RISING and gauge.value >= _BACKGROUND * gauge.low
    return bool(only_zeros and not is_gas)


@compiled(allocates=False)
def _take_in(gauge: Record, track: Record, rules: Record, level: float) -> None:
    """Note how the channel moves from one value to the next."""
    time, interval = gauge.time, gauge.interval
    if track.born == 0 or (level != 0 and _was_starting_up(gauge, track)):
        track.started = track.started or time
        track.born = track.changed_at = time
        track.lowest = track.level = level
        track.ready, track.samples = False, 0
    elif level != track.level:
        scale.note_change(track, level, time - track.changed_at > 2.5 * interval)
        faults.note_change(track, rules, level, time)
        track.level = level
        track.moves += 1
        if track.ready and track.steps < scale.ENOUGH_STEPS:
            scale.set_threshold(track, rules, time)


@compiled(allocates=False, inline=True)
def _progress(chart: Record, time: float) -> int:
    """Ask for a finding when a leak has grown, and once a minute while it lasts."""
    grown = chart.peak > 1.1 * chart.reported_peak
    if not chart.leaking or not (grown or time - chart.reported_at >= MINUTE):
        return 0
    chart.reported_peak, chart.reported_at = chart.peak, time
    return PROGRESS


@compiled(allocates=False, inline=True)
def _review(track: Record, time: float) -> int:
    """Ask for a drift review at set times, which are the same for all neighbours."""
    period = math.floor(time / REVIEW_EVERY)
    if period == track.reviewed_at or track.drift[mewma.VARIANCE] == 0 or track.live.leaking:
        return 0
    track.reviewed_at = period
    return REVIEW


@compiled(allocates=False)
def describe(finding: Record, gauge: Record, tracks: Table, doses: Table, shift: float) -> None:
    """Add the numbers that later readings will overwrite, and go back to the device's own times."""
    time = finding.time
    finding.time, finding.late_time = time - shift, gauge.late_time - shift
    finding.lasted = time - gauge.time
    finding.saturated = faults.is_saturated(gauge, finding.value)
    if gauge.dose != NONE:
        dose: Record = doses[gauge.dose]
        finding.twa, finding.twa_coverage = dose.twa.mean, dose.twa.coverage
        finding.stel, finding.stel_coverage = dose.stel.mean, dose.stel.coverage
    if gauge.track == NONE:
        return
    track: Record = tracks[gauge.track]
    chart = track.late if finding.late else track.live
    finding.expected = chart.expected if track.ready else math.nan
    finding.threshold, finding.peak, finding.gradual = chart.threshold, chart.peak, chart.gradual
    finding.excess, finding.gas_seen = chart.excess, chart.gas_seen - shift
    if finding.after & FROZEN:
        finding.lasted = time - track.changed_at
    finding.reference, finding.span = track.reference[LEVEL], track.span
    finding.drift, finding.drift_margin = track.drift[mewma.SMOOTHED], track.drift_margin
    finding.drift_now = baseline.rise_above(track, track.reference)
    finding.drift_span, finding.age = scale.span_at(track, finding.reference), time - track.born
