"""The fifth stage: one statistic over the channels of a device, or the devices of a zone.

MEWMA charts the members' departures, each in its own thresholds. Members are never independent,
so the limit on T² is not taken from a table: the group learns an envelope, as a channel does.
"""

import math

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import mewma
from firedamp.detection.findings import NONE
from firedamp.detection.kernels import envelope
from firedamp.detection.kernels.layout import ENDED, HEIGHT, Record, Table

_SMOOTHING_TIME = 3.0
_MOST_SMOOTHING = 0.5
"""However slow the readings, one round of them is not enough."""


@compiled(allocates=False, inline=True)
def report(
    group: Record, tuning: Record, seat: int, score: float, time: float, interval: float
) -> None:
    """Take one member's newest score. It counts until that member has missed a reading or two."""
    group.scores[seat] = min(max(score, 0.0), tuning.joint_most)
    group.expire[seat] = time + tuning.gap_intervals * interval


@compiled(allocates=False)
def chart(group: Record, tuning: Record, time: float, interval: float) -> None:
    """Chart the members' scores, once in each round of readings."""
    seconds = min(time - group.time, tuning.gap_intervals * interval)
    if seconds <= interval / 2:
        return
    group.time = time
    for seat in range(group.members):
        if group.expire[seat] < time:
            group.scores[seat] = 0.0
    smoothing = min(seconds / (seconds + _SMOOTHING_TIME), _MOST_SMOOTHING)
    t_squared = mewma.update(group.chart, group.scores[: group.members], smoothing)
    length = math.sqrt(t_squared * group.chart[mewma.VARIANCE])  # In thresholds again.
    if length > max(group.limit, tuning.joint_limit):
        group.convinced_until = time + tuning.gap_intervals * interval
        group.excursion[HEIGHT] = group.excursion[ENDED] = 0.0
    elif time > group.convinced_until:
        envelope.follow_excursion(group.excursion, length, length, length)
    group.age += seconds
    if envelope.is_due(group.age, group.added_at):
        block, group.added_at = group.age - group.added_at, group.age
        size = envelope.add_block(group.histogram, group.excursion, tuning, group.age, block)
        group.limit = tuning.margin * size


@compiled(allocates=False, inline=True)
def is_shared(device: Record, groups: Table, tuning: Record, score: float, time: float) -> bool:
    """Whether a channel with this score has a part in a rise that convinces one of its groups."""
    if score < tuning.joint_least:
        return False
    return _is_convinced(groups, device.array, time) or _is_convinced(groups, device.zone, time)


@compiled(allocates=False, inline=True)
def _is_convinced(groups: Table, row: int, time: float) -> bool:
    return bool(row != NONE and time <= groups[row]["convinced_until"])
