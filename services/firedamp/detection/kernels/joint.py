"""The fifth stage: one statistic over the channels of a device, or the devices of a zone.

MEWMA charts the members' departures, each in its own thresholds. Members are never independent,
so the limit on T² is not taken from a table: the group learns an envelope, as a channel does.
"""

import math

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import mewma
from firedamp.detection.findings import NONE
from firedamp.detection.kernels import envelope
from firedamp.detection.kernels.layout import ENDED, HEIGHT, Reading, Record, Table
from firedamp.detection.tuning import HOUR


@compiled(allocates=False, inline=True)
def is_shared(
    device: Record,
    groups: Table,
    tuning: Record,
    seat: int,
    reading: Reading,
    in_array: float,
    in_zone: float,
) -> bool:
    """Give a channel's scores to its groups, and tell whether it has a part in a shared rise."""
    shared = False
    if device.array != NONE and seat != NONE:
        _begin_turn(groups[device.array], tuning, seat, reading.interval)
        shared = _take(groups[device.array], tuning, seat, in_array, reading.interval)
    if device.zone != NONE:
        if device.charted != reading.time:  # In its zone, a device has one turn for all channels.
            device.charted = reading.time
            _begin_turn(groups[device.zone], tuning, device.seat, reading.interval)
        shared |= _take(groups[device.zone], tuning, device.seat, in_zone, reading.interval)
    return shared


@compiled(allocates=False, inline=True)
def note_gas(device: Record, groups: Table) -> None:
    """The edges of a plume must not teach a group what its clean air is like."""
    for row in (device.array, device.zone):
        if row != NONE:
            group: Record = groups[row]
            group.gas_seen = group.time


@compiled(allocates=False, inline=True)
def _smoothing(tuning: Record, seconds: float) -> float:
    """However slow the readings, one round counts for no more than half."""
    return float(min(seconds / (seconds + tuning.joint_time), 0.5))


@compiled(allocates=False, inline=True)
def _begin_turn(group: Record, tuning: Record, seat: int, interval: float) -> None:
    """A round ends when a member reports for the second time."""
    if group.reported >> seat & 1 and interval > 0:
        _chart_round(group, tuning, interval)
    group.reported |= 1 << seat
    group.scores[seat] = 0.0
    group.expire[seat] = group.time + tuning.gap_intervals * interval


@compiled(allocates=False, inline=True)
def _take(group: Record, tuning: Record, seat: int, score: float, interval: float) -> bool:
    group.scores[seat] = max(group.scores[seat], min(score, tuning.joint_most))
    return bool(score > tuning.raised and _is_convinced(group, tuning, seat, interval))


@compiled(allocates=False)
def _is_convinced(group: Record, tuning: Record, seat: int, interval: float) -> bool:
    """Judge the round so far, since a plume may have moved on by its end."""
    smoothing, total = _smoothing(tuning, interval), 0.0
    for member in range(group.members):
        smoothed = group.chart[mewma.SMOOTHED + member]
        if group.reported >> member & 1:
            smoothed += smoothing * (group.scores[member] - smoothed)
        if member == seat and smoothed < tuning.raised:
            return False
        total += smoothed * smoothed
    return bool(math.sqrt(total) > max(group.limit, tuning.joint_limit))


@compiled(allocates=False)
def _chart_round(group: Record, tuning: Record, seconds: float) -> None:
    group.time, group.reported = group.time + seconds, 0
    for seat in range(group.members):
        if group.expire[seat] < group.time:
            group.scores[seat] = 0.0
    scores = group.scores[: group.members]
    t_squared = mewma.update(group.chart, scores, _smoothing(tuning, seconds))
    length = math.sqrt(t_squared * group.chart[mewma.VARIANCE])  # In thresholds again.
    if group.gas_seen and group.time - group.gas_seen < HOUR:
        group.excursion[HEIGHT] = group.excursion[ENDED] = 0.0
    else:
        envelope.follow_excursion(group.excursion, length, length, length)
    if envelope.is_due(group.time, group.added_at):
        block, group.added_at = group.time - group.added_at, group.time
        size = envelope.add_block(group.histogram, group.excursion, tuning, group.time, block)
        group.limit = tuning.margin * size
