"""Values that no working sensor would give."""

from firedamp.clustering.compiled import compiled
from firedamp.detection.kernels.layout import (
    AIR_QUALITY,
    DAY,
    IMPOSSIBLE,
    MINUTE,
    OXYGEN,
    RESISTANCE,
    Record,
)

_IMPOSSIBLE_READINGS = 3
_SOUND_AFTER = 5 * MINUTE
_LEAST_CHANGES = 8
# In mean times between changes: when a value is distrusted, and when it is a fault.
_HOLDS_TO_DISTRUST, _HOLDS_TO_REPORT = 6.0, 15.0


@compiled(allocates=False, inline=True)
def is_impossible(gauge: Record, value: float) -> bool:
    return bool(value < gauge.least or value > gauge.most)


@compiled(allocates=False, inline=True)
def note_possibility(gauge: Record, value: float, time: float) -> int:
    """A few impossible values close together are a fault; a stray one is only dropped."""
    if is_impossible(gauge, value):
        gauge.impossible_count += 1
        gauge.impossible_seen = time
    elif time - gauge.impossible_seen > _SOUND_AFTER:
        gauge.impossible_count = 0.0
    return IMPOSSIBLE if gauge.impossible_count >= _IMPOSSIBLE_READINGS else 0


@compiled(allocates=False, inline=True)
def is_saturated(gauge: Record, value: float) -> bool:
    if gauge.role in (RESISTANCE, OXYGEN):
        return bool(value <= gauge.full_scale)
    return bool(value >= gauge.full_scale)


@compiled(allocates=False)
def note_change(track: Record, rules: Record, level: float, time: float) -> None:
    """Learn how long a value usually lasts, and whether the channel has a floor to rest on."""
    held = time - track.changed_at
    if track.hold == 0:
        track.hold = held
    elif not track.live.leaking and held < max(rules.frozen_after, _HOLDS_TO_REPORT * track.hold):
        track.changes += 1
        share = 1 / min(track.changes + 1, 50.0)
        is_long = abs(level - track.level) > 1.5 * track.grain
        track.long_changes += share * (is_long - track.long_changes)
        track.hold += share * (min(held, 4 * _HOLDS_TO_REPORT * track.hold) - track.hold)
    track.changed_at = time
    if level < track.lowest:
        track.lowest, track.visits_to_lowest = level, 0.0
    track.visits_to_lowest += level == track.lowest


@compiled(allocates=False, inline=True)
def _is_resting(track: Record) -> bool:
    """Many sensors report one value for all clean air: zero, 400 ppm of CO2, 20.9% of oxygen."""
    if track.role == RESISTANCE:
        return False
    clean = not track.ready or abs(track.level - track.live.expected) < track.threshold
    if track.level == 0 or (track.role == OXYGEN and track.level == -20.9):
        return bool(clean or track.role == AIR_QUALITY)
    floor = track.visits_to_lowest >= 3 or track.role == AIR_QUALITY
    return bool(track.level == track.lowest and floor)


@compiled(allocates=False, inline=True)
def _is_lively(track: Record) -> bool:
    """Whether noise usually moves the channel by more than its resolution."""
    return bool(track.changes >= _LEAST_CHANGES and track.long_changes > 0.15)


@compiled(allocates=False)
def is_stuck(track: Record, time: float) -> bool:
    """Whether the value has lasted too long to learn from, or to clear an alarm on."""
    held = time - track.changed_at
    too_long = held > max(_HOLDS_TO_DISTRUST * track.hold, MINUTE / 2)
    return bool(too_long and _is_lively(track) and not _is_resting(track))


@compiled(allocates=False)
def is_frozen(track: Record, rules: Record, time: float, interval: float) -> bool:
    held = time - track.changed_at
    if held < max(rules.frozen_after, _HOLDS_TO_REPORT * max(track.hold, interval)):
        return False
    should_move = _is_lively(track) or (track.role == RESISTANCE and track.grain == 0)
    return bool((should_move or held > DAY) and not _is_resting(track))
