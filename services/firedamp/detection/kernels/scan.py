"""The loop over a batch of readings, which reports each change of condition as a finding."""

import math

import numpy as np
from numpy.typing import NDArray

from firedamp.clustering.kernels import mewma
from firedamp.clustering.kernels.summary import Floats
from firedamp.compiled import compiled
from firedamp.detection.kernels import baseline, faults, leaks, limits, scale, silence, weather
from firedamp.detection.kernels.layout import (
    AIR_QUALITY,
    AWAITED,
    CUT_OFF,
    DAMP,
    FROZEN,
    GAS,
    HEAT,
    HOUR,
    HUMIDITY,
    LEVEL,
    MINUTE,
    MISSING,
    NONE,
    PROGRESS,
    REVIEW,
    REVIEW_EVERY,
    SATURATED,
    TEMPERATURE,
    Record,
    Table,
)

_BACKLOG_ENDS_AFTER = 2 * MINUTE
_LEAST_MISSING = 30 * MINUTE
_DRIEST = 5.0
_BLANK_START = 10 * MINUTE


@compiled(allocates=False, inline=True)
def _is_impossible(gauge: Record, value: float) -> bool:
    return bool(value < gauge.least or value > gauge.most)


@compiled(allocates=False)
def _take_in(track: Record, rules: Record, level: float, time: float) -> None:
    """Note how the channel moves from one reading to the next."""
    if track.born == 0 or (track.grain == track.level == 0 != level and _is_new(track, time)):
        # Some sensors send zeros until they have started.
        track.born = track.changed_at = time
        track.lowest = track.level = level
        track.ready, track.samples = False, 0
    elif level != track.level:
        faults.note_change(track, rules, level, time)
        scale.note_change(track, level)
        track.level = level
        if track.steps < 10 and track.ready:
            scale.set_threshold(track, rules, time)


@compiled(allocates=False, inline=True)
def _is_new(track: Record, time: float) -> bool:
    return bool(time - track.born < _BLANK_START)


@compiled(allocates=False)
def _watch(
    gauge: Record, track: Record, device: Record, rules: Record, time: float, elapsed: float
) -> int:
    """Judge a channel's newest reading, learn from it if it is clean, and return its conditions."""
    level, interval = scale.orient(gauge.role, gauge.value), gauge.interval
    saturated = faults.is_saturated(gauge, gauge.value)
    if elapsed > 3 * interval and level == track.level:
        track.changed_at += elapsed - interval  # Nothing is known of the value during a gap.
    _take_in(track, rules, level, time)
    if not (track.fit.followed[HEAT] and track.fit.followed[DAMP]):
        weather.adopt(track, device, time)
    stuck = time > track.changed_at and faults.is_stuck(track, time)
    chart = track.live
    leaks.judge(chart, track, device, rules, level, time, elapsed, interval, 0.0, saturated, stuck)

    blind = saturated or device.paused or time < chart.rewarming_until
    if not blind and baseline.sample_is_due(track, rules, time):
        if not track.ready:
            baseline.warm_up(track, device, rules, time, interval)
        elif chart.leaking:
            track.habit_peak = max(track.habit_peak, chart.peak)
        elif not stuck or (level == 0 and time - track.born < 24 * HOUR):
            baseline.learn(track, device, rules, time, interval)
            if track.role != AIR_QUALITY:
                leaks.judge_gradual(track, rules, time)

    conditions = GAS if chart.leaking else 0
    if not saturated:
        gauge.unsaturated_seen = time
        if time > track.changed_at and faults.is_frozen(track, rules, time, interval):
            conditions |= FROZEN
    elif chart.leaking and time - max(gauge.unsaturated_seen, chart.began) >= MINUTE:
        conditions |= SATURATED
    return conditions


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
def _describe(finding: Record, gauge: Record, tracks: Table, doses: Table) -> None:
    """Copy the numbers behind a finding, which later readings of the batch will overwrite."""
    finding.lasted, finding.late_time = finding.time - gauge.time, gauge.late_time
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
    finding.excess, finding.gas_seen = chart.excess, chart.gas_seen
    if finding.after & FROZEN:
        finding.lasted = finding.time - track.changed_at
    finding.reference, finding.span = track.reference[LEVEL], track.span
    finding.drift_span = scale.span_at(track, finding.reference)
    finding.drift, finding.drift_margin = track.drift[mewma.SMOOTHED], track.drift_margin
    finding.drift_now = baseline.rise_above(track, track.reference)
    finding.age = finding.time - track.born


@compiled(allocates=False)
def _judge_newest(
    finding: Record, gauge: Record, tracks: Table, doses: Table, device: Record, rules: Record
) -> None:
    time, value = finding.time, finding.value
    finding.before = gauge.conditions
    impossible = faults.impossible(gauge, _is_impossible(gauge, value), time)
    if _is_impossible(gauge, value):
        finding.after = gauge.conditions = gauge.conditions | impossible
        return
    elapsed = time - gauge.time if gauge.time else 0.0
    usual = gauge.interval or elapsed
    gauge.time, gauge.value, gauge.interval = time, value, usual
    conditions = impossible
    if gauge.track != NONE:
        track: Record = tracks[gauge.track]
        conditions |= _watch(gauge, track, device, rules, time, elapsed)
        finding.news = _progress(track.live, time) | _review(track, time)
    conditions |= limits.set_points(gauge, gauge.live, gauge.conditions, value, time)
    if gauge.dose != NONE:
        dose: Record = doses[gauge.dose]
        limits.add_to_dose(dose, value, time, elapsed if elapsed < 3 * usual else usual)
        conditions |= limits.averages(dose, gauge.conditions, time)
    gauge.interval += 0.2 * (min(elapsed, 3 * usual) - usual)
    gauge.longest_gap = max(gauge.longest_gap, min(elapsed, time - device.resumed))
    device.interval = gauge.interval or device.interval
    finding.after = gauge.conditions = conditions


@compiled(allocates=False)
def _judge_late(
    finding: Record, gauge: Record, tracks: Table, doses: Table, device: Record, rules: Record
) -> None:
    """Judge an older reading against the limits and the held baseline, learning nothing."""
    time, value = finding.time, finding.value
    finding.late = True
    finding.before = finding.after = gauge.late_conditions
    if _is_impossible(gauge, value) or time == gauge.late_time:
        return
    elapsed = abs(time - gauge.late_time)
    gauge.late_time, gauge.late_arrival = time, gauge.time
    conditions = limits.set_points(gauge, gauge.late, gauge.late_conditions, value, time)
    if gauge.dose != NONE:
        limits.add_to_dose(doses[gauge.dose], value, time, min(elapsed, gauge.interval))
    if gauge.track != NONE and abs(time - tracks[gauge.track]["born"]) > _BLANK_START:
        track: Record = tracks[gauge.track]
        level, saturated = scale.orient(gauge.role, value), faults.is_saturated(gauge, value)
        lateness, chart = gauge.time - time, track.late
        chart.gas_seen = min(chart.gas_seen, time)
        leaks.judge(
            chart, track, device, rules, level, time, elapsed, gauge.interval, lateness, saturated,
            False,
        )  # fmt: skip
        conditions |= GAS if chart.leaking else 0
        finding.news = _progress(chart, time)
    finding.after = gauge.late_conditions = conditions


@compiled(allocates=False, inline=True)
def _start(finding: Record, row: int, time: float, device: int, gauge: int, before: int) -> None:
    finding.row, finding.time, finding.device, finding.gauge = row, time, device, gauge
    finding.before = finding.after = before
    finding.news, finding.late = 0, False


@compiled(allocates=False)
def _inspect(
    findings: Table, count: int, row: int, index: int, device: Record, gauges: Table,
    tracks: Table, doses: Table,
) -> int:  # fmt: skip
    """Find the gas channels that have stopped while the device goes on, and ended backlogs."""
    device.inspected = device.time
    position = device.first_gauge
    while position != NONE:
        gauge: Record = gauges[position]
        patience = max(_LEAST_MISSING, 10 * (gauge.interval or HOUR), 2 * gauge.longest_gap)
        unheard = device.time - max(gauge.time, gauge.impossible_seen, device.resumed)
        watched = gauge.track != NONE and gauge.time > 0
        if watched and unheard > patience and not gauge.conditions & MISSING:
            finding: Record = findings[count]
            _start(finding, row, device.time, index, position, gauge.conditions)
            finding.after = gauge.conditions = gauge.conditions | MISSING
            finding.value = gauge.value
            _describe(finding, gauge, tracks, doses)
            count += 1
        if gauge.late_conditions and gauge.time - gauge.late_arrival > _BACKLOG_ENDS_AFTER:
            finding = findings[count]
            _start(finding, row, device.time, index, position, gauge.late_conditions)
            finding.after, finding.late, finding.value = 0, True, gauge.value
            _describe(finding, gauge, tracks, doses)
            gauge.late_conditions = 0
            if gauge.track != NONE:
                track: Record = tracks[gauge.track]
                track.late.leaking = False
                mewma.reset(track.late.evidence)
            count += 1
        position = gauge.next_gauge
    return count


@compiled(allocates=False)
def _note_weather(
    device: Record, gauges: Table, slots: NDArray[np.int32], values: Floats, time: float
) -> None:
    for column in range(len(values)):
        value = values[column]
        if slots[column] == NONE or math.isnan(value):
            continue
        gauge: Record = gauges[slots[column]]
        if gauge.role not in (TEMPERATURE, HUMIDITY) or _is_impossible(gauge, value):
            continue
        axis = HEAT
        if gauge.role == HUMIDITY:
            # With temperature, this spans the logarithm of absolute humidity.
            axis, value = DAMP, math.log(max(value, _DRIEST))
        device.late_weather[axis] = value
        if time > device.weather_time[axis]:
            device.weather[axis], device.weather_time[axis] = value, time


@compiled(allocates=False)
def _reconnect(devices: Table, gateway: int, clock: float) -> None:
    """A gateway is back: give its devices their usual time to report."""
    for index in range(len(devices)):
        device: Record = devices[index]
        if device.gateway == gateway and device.conditions == CUT_OFF:
            device.conditions, device.heard = AWAITED, clock


@compiled(allocates=False, inline=True)
def _arrive(
    devices: Table, gateways: Table, rules: Record, findings: Table, count: int, row: int,
    index: int, time: float,
) -> int:  # fmt: skip
    """Note that a device has been heard, which ends its silence and its gateway's."""
    device: Record = devices[index]
    if rules.recorded:
        rules.clock = max(rules.clock, time)
        if rules.clock > rules.next_roll_call:
            count = silence.roll_call(devices, gateways, rules, findings, count, row)
    silence.hear(device, rules)
    before = device.conditions
    if device.gateway != NONE and gateways[device.gateway]["down"]:
        gateways[device.gateway]["down"] = False
        _reconnect(devices, device.gateway, rules.clock)
        before = CUT_OFF
    if before:
        _start(findings[count], row, time, index, NONE, before)
        findings[count]["after"] = device.conditions = 0
        count += 1
    rules.next_roll_call = min(rules.next_roll_call, rules.clock + rules.silent_after)

    if time - device.time > 3 * device.interval + MINUTE:
        device.resumed = time
    device.time = max(device.time, time)
    return count


@compiled(allocates=False)
def scan(
    settings: Table, devices: Table, gateways: Table, gauges: Table, tracks: Table, doses: Table,
    members: NDArray[np.int32], slots: NDArray[np.int32], member_of_row: NDArray[np.int32],
    times: NDArray[np.int64], values: Floats, first_row: int, findings: Table, reserve: int,
) -> tuple[int, int]:  # fmt: skip
    """Judge rows until they end or fewer than `reserve` findings fit; return the row and count.

    `members` are the batch's devices, and `slots` has each one's gauge for each column.
    """
    rules: Record = settings[0]
    count = 0
    for row in range(first_row, len(times)):
        if count + reserve > len(findings):
            return row, count
        time, member = times[row] / 1000, member_of_row[row]
        index = members[member]
        if index == NONE:
            continue
        device: Record = devices[index]
        count = _arrive(devices, gateways, rules, findings, count, row, index, time)
        _note_weather(device, gauges, slots[member], values[row], time)
        for column in range(values.shape[1]):
            value, position = values[row, column], slots[member, column]
            if position == NONE or math.isnan(value):
                continue
            gauge: Record = gauges[position]
            finding: Record = findings[count]
            _start(finding, row, time, index, position, 0)
            finding.value = value
            if time > max(gauge.time, gauge.impossible_seen):
                _judge_newest(finding, gauge, tracks, doses, device, rules)
            elif time < gauge.time:
                _judge_late(finding, gauge, tracks, doses, device, rules)
            if finding.before != finding.after or finding.news:
                _describe(finding, gauge, tracks, doses)
                count += 1
        if device.time - device.inspected >= MINUTE:
            count = _inspect(findings, count, row, index, device, gauges, tracks, doses)
        if device.fingerprinted and count and findings[count - 1]["row"] == row:
            return row + 1, count
    return len(times), count


@compiled(allocates=False)
def call_roll(settings: Table, devices: Table, gateways: Table, findings: Table) -> int:
    return silence.roll_call(devices, gateways, settings[0], findings, 0, 0)
