"""The loop over a batch of readings, which reports each change of condition as a finding."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels.summary import Floats
from firedamp.detection.findings import NONE
from firedamp.detection.kernels import (
    channel,
    clocks,
    decide,
    learning,
    limits,
    report,
    silence,
    validate,
)
from firedamp.detection.kernels import level as levels
from firedamp.detection.kernels.layout import CLOCK, EPOCH, MISSING, Reading, Record, Table
from firedamp.detection.tuning import HOUR, MINUTE

_INSPECT_EVERY = 10.0
_BACKLOG_ENDS_AFTER = 2 * MINUTE
_LEAST_MISSING = 30 * MINUTE


class Place(NamedTuple):
    """The row of the batch, and its device's row in the table."""

    row: int
    device: int


@compiled(allocates=False)
def scan(
    settings: Table,
    devices: Table,
    gateways: Table,
    gauges: Table,
    tracks: Table,
    doses: Table,
    groups: Table,
    members: NDArray[np.int32],
    slots: NDArray[np.int32],
    member_of_row: NDArray[np.int32],
    times: NDArray[np.int64],
    values: Floats,
    first_row: int,
    findings: Table,
    reserve: int,
) -> tuple[int, int]:
    """Judge rows until they end or fewer than `reserve` findings fit; return the row and count.

    `members` are the batch's devices, and `slots` has each one's gauge for each column.
    """
    rules: Record = settings[0]
    count = 0
    for row in range(first_row, len(times)):
        if count + reserve > len(findings):
            return row, count
        member = member_of_row[row]
        place = Place(row, members[member])
        if place.device == NONE:
            continue
        device: Record = devices[place.device]
        count = _arrive(findings, count, place, devices, gateways, rules, times[row] / 1000)
        time = times[row] / 1000 + device.shift
        _note_weather(device, gauges, slots[member], values[row], time)
        for column in range(values.shape[1]):
            value, position = values[row, column], slots[member, column]
            if position == NONE or math.isnan(value):
                continue
            gauge: Record = gauges[position]
            finding: Record = findings[count]
            _start(finding, place, position, time, 0, 0)
            finding.value = value
            if time > gauge.time and time != gauge.impossible_seen:
                _judge_newest(finding, gauge, tracks, doses, groups, device, rules)
            elif time < gauge.time:
                channel.judge_late(finding, gauge, tracks, doses, device, rules)
            if finding.before != finding.after or finding.progress or finding.day_ended:
                report.describe(finding, gauge, tracks, doses, device.shift)
                count += 1
        if device.time - device.inspected >= _INSPECT_EVERY:
            count = _inspect(findings, count, place, device, gauges, tracks, doses)
        if device.fingerprinted and count and findings[count - 1]["row"] == row:
            return row + 1, count
    return len(times), count


@compiled(allocates=False, inline=True)
def _start(finding: Record, place: Place, gauge: int, time: float, before: int, after: int) -> None:
    finding.row, finding.device, finding.gauge = place.row, place.device, gauge
    finding.time, finding.before, finding.after = time, before, after
    finding.progress = finding.day_ended = finding.late = False


@compiled(allocates=False, inline=True)
def _judge_newest(
    finding: Record,
    gauge: Record,
    tracks: Table,
    doses: Table,
    groups: Table,
    device: Record,
    rules: Record,
) -> None:
    """Fill in the conditions before and after the finding's value."""
    time, value, tuning = finding.time, finding.value, rules.tuning
    finding.before = before = gauge.conditions
    if validate.is_impossible(gauge, value) or (
        gauge.track != NONE and validate.is_below_clean_air(tracks[gauge.track], tuning, value)
    ):
        fault = validate.note_impossible(gauge, tuning, value, time)
        finding.after = gauge.conditions = before | fault
        return
    after = validate.note_possible(gauge, tuning, time)
    saturated = validate.is_saturated(gauge, value)
    elapsed, usual, follows_gap = channel.take_newest(gauge, device, tuning, value, time)

    after |= limits.set_points(gauge, gauge.live, before, value, time)
    if gauge.dose != NONE:
        dose: Record = doses[gauge.dose]
        if not device.paused:  # Nobody breathes test gas.
            limits.add_to_dose(dose, value, time, elapsed if elapsed < 3 * usual else usual, time)
        after |= limits.averages(dose, before, time)
    finding.progress = limits.has_progressed(gauge.live, before, after, value, time)

    if gauge.track != NONE:
        track: Record = tracks[gauge.track]
        level = levels.of_value(track.profile, value)
        reading = Reading(level, time, elapsed, usual, follows_gap, saturated)
        is_clean = channel.judge(track, gauge, device, groups, rules, reading)
        if is_clean and learning.sample_is_due(track, rules, time):
            finding.day_ended = learning.learn(track, device, rules, reading)
        after |= decide.conditions_of(track.live) | channel.faults_of(track, gauge, rules, reading)
        finding.progress |= decide.has_progressed(track.live, tuning, time)
    finding.after = gauge.conditions = after


@compiled(allocates=False, inline=True)
def _arrive(
    findings: Table,
    count: int,
    place: Place,
    devices: Table,
    gateways: Table,
    rules: Record,
    own_time: float,
) -> int:
    """Note that a device has been heard, which ends its silence, and check its clock."""
    device: Record = devices[place.device]
    if rules.recorded:
        rules.clock = max(rules.clock, own_time + EPOCH)
        if rules.clock > rules.next_roll_call:
            count = silence.roll_call(devices, gateways, rules, findings, count, place.row)
    new_arrival = rules.clock > device.heard
    ended = silence.hear(device, devices, gateways, rules)
    if ended:
        _start(findings[count], place, NONE, own_time, ended, 0)
        count += 1

    was_suspect = CLOCK * (device.stepped_at > 0)
    step = clocks.follow(device, own_time + device.shift, rules.clock, new_arrival)
    is_suspect = CLOCK * (device.stepped_at > 0)
    if is_suspect != was_suspect:
        _start(findings[count], place, NONE, own_time, was_suspect, is_suspect)
        findings[count]["lasted"] = step
        count += 1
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
        if gauge.axis and not validate.is_impossible(gauge, value):
            levels.note_weather(device, gauge.axis, value, time)


@compiled(allocates=False, inline=True)
def _has_stopped(gauge: Record, device: Record) -> bool:
    patience = max(_LEAST_MISSING, 10 * (gauge.interval or HOUR), 2 * gauge.longest_gap)
    unheard = device.time - max(gauge.time, gauge.impossible_seen, device.resumed)
    return bool(gauge.track != NONE and gauge.time > 0 and unheard > patience)


@compiled(allocates=False)
def _inspect(
    findings: Table,
    count: int,
    place: Place,
    device: Record,
    gauges: Table,
    tracks: Table,
    doses: Table,
) -> int:
    """Find gas channels that have stopped while the device goes on, and ended backlogs."""
    device.inspected = device.time
    position = device.first_gauge
    while position != NONE:
        gauge: Record = gauges[position]
        finding: Record = findings[count]
        _start(finding, place, position, device.time, gauge.conditions, gauge.conditions)
        if gauge.late_conditions and gauge.time - gauge.late_arrival > _BACKLOG_ENDS_AFTER:
            finding.late, finding.before, finding.after = True, gauge.late_conditions, 0
            gauge.late_conditions = 0
            if gauge.track != NONE:
                track: Record = tracks[gauge.track]
                decide.dismiss(track.late, track.validate.ready)
        elif _has_stopped(gauge, device):
            finding.after = gauge.conditions = gauge.conditions | MISSING
        if finding.before != finding.after:
            finding.value = gauge.value
            report.describe(finding, gauge, tracks, doses, device.shift)
            count += 1
        position = gauge.next_gauge
    return count


@compiled(allocates=False)
def call_roll(settings: Table, devices: Table, gateways: Table, findings: Table) -> int:
    return silence.roll_call(devices, gateways, settings[0], findings, 0, 0)
