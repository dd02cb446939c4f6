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
def report(group: Record, tuning: Record, seat: int, score: float, interval: float) -> None:
    """Take one member's newest score. A round ends when a member reports for the second time."""
    if group.reported >> seat & 1 and interval > 0:
        _chart(group, tuning, interval)
    group.reported |= 1 << seat
    group.scores[seat] = min(max(score, 0.0), tuning.joint_most)
    group.expire[seat] = group.time + tuning.gap_intervals * interval


@compiled(allocates=False)
def _chart(group: Record, tuning: Record, seconds: float) -> None:
    group.time, group.reported = group.time + seconds, 0
    for seat in range(group.members):
        if group.expire[seat] < group.time:
            group.scores[seat] = 0.0
    smoothing = min(seconds / (seconds + _SMOOTHING_TIME), _MOST_SMOOTHING)
    t_squared = mewma.update(group.chart, group.scores[: group.members], smoothing)
    length = math.sqrt(t_squared * group.chart[mewma.VARIANCE])  # In thresholds again.
    if length > max(group.limit, tuning.joint_limit):
        group.convinced_until = group.time + tuning.gap_intervals * seconds
        group.excursion[HEIGHT] = group.excursion[ENDED] = 0.0
    elif group.time > group.convinced_until:
        envelope.follow_excursion(group.excursion, length, length, length)
    if envelope.is_due(group.time, group.added_at):
        block, group.added_at = group.time - group.added_at, group.time
        size = envelope.add_block(group.histogram, group.excursion, tuning, group.time, block)
        group.limit = tuning.margin * size


@compiled(allocates=False, inline=True)
def is_shared(device: Record, groups: Table, tuning: Record, score: float) -> bool:
    """Whether a channel with this score has a part in a rise that convinces one of its groups."""
    if score < tuning.joint_least:
        return False
    return _is_convinced(groups, device.array) or _is_convinced(groups, device.zone)


@compiled(allocates=False, inline=True)
def _is_convinced(groups: Table, row: int) -> bool:
    return bool(row != NONE and groups[row]["time"] < groups[row]["convinced_until"])
