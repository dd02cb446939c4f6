"""How large a change must be to count, for a channel of unknown unit, noise and resolution."""

import math

from firedamp.clustering.compiled import compiled
from firedamp.detection.kernels.layout import (
    AIR_QUALITY,
    DAY,
    HOUR,
    LEVEL,
    MINUTE,
    NONE,
    OXYGEN,
    RESISTANCE,
    RISING,
    Record,
    Table,
)

# The threshold in steps (seven standard deviations of white noise), in jumps, and in the mean
# departure that white noise does not explain. Wander gets the most room: its tails are the longest.
_STEPS, _JUMPS, _WANDERS = 4.0, 2.5, 15.0
# A change under these shares of the signal needs more evidence: against noise, against wander.
_TRIFLE, _MODEST, _MOST_CAUTION = 0.08, 0.25, 2.0
ENOUGH_STEPS, _STEP_MEMORY = 10, 200.0
_FINEST = 1e-30
"""Keeps every ratio to a threshold or a span finite."""
_PLAIN_FALL = math.log(3)
_YOUTH = 5 * MINUTE
_LEAST_SPAN_IN_SPREADS = 30.0
# Oxygen moves by a small part of its reading, even in an emergency.
_OXYGEN_SPAN = 0.15
# Flat data leaves this share of the signal in doubt. Oxygen is flat because air is constant, and
# heads show 20.9 until they are a few tenths off it, so only that much is in doubt.
_UNPROVEN, _UNPROVEN_OXYGEN = 0.5, 0.2
_SPREAD_MEMORY = 2 * DAY
_GROWTH_IN_A_RISE = 1.5


@compiled(allocates=False, inline=True)
def orient(role: int, value: float) -> float:
    """Turn a value into a level, which gas raises. A resistance responds by ratios."""
    if role == RESISTANCE:
        return -math.log(value)
    return -value if role == OXYGEN else value


@compiled(allocates=False, inline=True)
def size_at(track: Record, level: float) -> float:
    if track.role == RESISTANCE:
        return 1.0
    return abs(level) * (_OXYGEN_SPAN if track.role == OXYGEN else 1.0)


@compiled(allocates=False)
def _resolution(value: float) -> float:
    """The place of the last decimal digit."""
    place = 1.0
    while place > 1e-6 and abs(value / place - math.floor(value / place + 0.5)) > 1e-3:
        place /= 10
    return place


@compiled(allocates=False)
def _unproven(track: Record, size: float) -> float:
    """The least threshold for a channel that has hardly moved, which says nothing of its noise."""
    share = _UNPROVEN_OXYGEN if track.role == OXYGEN else _UNPROVEN
    unproven = share * size / (1 + track.steps) if track.steps < ENOUGH_STEPS else 0.0
    if track.steps > 0 or track.role == RESISTANCE:
        return float(unproven)
    digit = min(_resolution(track.lowest), _resolution(track.level)) if track.lowest else 1.0
    grain = track.grain if track.grain > 0 else math.inf
    return float(max(_STEPS * min(grain, digit), unproven))


@compiled(allocates=False)
def span_at(track: Record, level: float) -> float:
    """The size of the signal. Near zero, where that means nothing, the noise stands in for it."""
    step = track.step if track.steps else _unproven(track, 0.0) / _STEPS
    noise = max(track.spread, step, _FINEST)
    return float(max(size_at(track, level), _LEAST_SPAN_IN_SPREADS * noise))


@compiled(allocates=False)
def set_threshold(track: Record, rules: Record, time: float) -> None:
    """Work out the span and the threshold from what has been learned."""
    level = track.centre[LEVEL]
    size, track.span = size_at(track, level), span_at(track, level)
    slow = math.sqrt(max(track.spread**2 - track.mean_step**2 / 2, 0.0))
    # Few samples may understate the noise, and a short time has not shown the slower wander.
    inexperience = 1 + 8 / track.samples + _YOUTH / (time - track.born)
    wandering = inexperience * _WANDERS * slow
    if track.role == RESISTANCE:  # A fall to a third is much gas, however restless the sensor.
        wandering = max(min(wandering, _PLAIN_FALL), wandering / 2)
    track.own_threshold = max(wandering, inexperience * _STEPS * track.step, _JUMPS * track.jump)
    threshold = max(track.own_threshold, track.array_threshold)
    # A resistance goes roughly as the square root of the concentration.
    material = size / 2 if track.role == RESISTANCE else size
    threshold = max(
        threshold,
        min(_TRIFLE * material, _MOST_CAUTION * threshold),
        min(_MODEST * material, _MOST_CAUTION * wandering),
        _unproven(track, size),
    )
    if track.role == AIR_QUALITY:
        # Until a week has shown what people do here, only a thirtyfold rise is surely not them.
        unfamiliar = min(max((7 * DAY - (time - track.born)) / (4 * DAY), 0.0), 1.0)
        habitual = (3 + 2 * unfamiliar) * track.habit_ceiling
        # Its steps are as much people as noise, so they count only where the floor is near zero.
        floor = max(size, _LEAST_SPAN_IN_SPREADS * track.mean_step) if track.steps else track.span
        threshold = max(threshold, 2 * 15**unfamiliar * floor, habitual)
    track.threshold = max(threshold / rules.sensitivity, _FINEST)


@compiled(allocates=False)
def pool_array(device: Record, gauges: Table, tracks: Table) -> None:
    """Keep like elements of an array from thresholds far below their fellows'.

    Among dozens of them, some will have been calm by chance, and would raise the false alarms.
    """
    total = members = 0.0
    position = device.first_gauge
    while position != NONE:
        gauge: Record = gauges[position]
        if gauge.in_array and tracks[gauge.track]["own_threshold"] > 0:
            total += math.log(tracks[gauge.track]["own_threshold"])
            members += 1
        position = gauge.next_gauge
    position = device.first_gauge if members else NONE
    while position != NONE:
        gauge = gauges[position]
        if gauge.in_array:
            track: Record = tracks[gauge.track]
            track.array_threshold = math.exp(total / members)
        position = gauge.next_gauge


@compiled(allocates=False, inline=True)
def _is_noise(track: Record, level: float) -> bool:
    """Whether a fall to this level is neither the end of a puff of gas nor a dropout."""
    expected, threshold = track.live.expected, track.threshold
    near = track.level - expected < 0.45 * threshold and expected - level < threshold
    return bool(near and not track.live.leaking)


@compiled(allocates=False, inline=True)
def _credible_jump(track: Record, level: float) -> float:
    """How much of a fall to this level is neither the end of gas nor a dropout."""
    if not track.ready:
        return math.inf
    credible = 0.0 if track.live.leaking else track.threshold / 2
    # Near zero no share of the signal guards the first steps, but a value below zero is no gas.
    departure = abs(level - track.live.expected)
    if track.role == RISING and level < 0 and departure < _LEAST_SPAN_IN_SPREADS * track.threshold:
        credible = max(credible, departure)
    return float(credible)


@compiled(allocates=False)
def note_change(track: Record, level: float, was_held: bool) -> None:
    """Learn the size of steps from those that go down: a leak's onset is not among them."""
    change = abs(level - track.level)
    # Differences of decimal fractions carry rounding errors, which are no evidence of resolution.
    if change > 1e-9 * abs(level) and (track.grain == 0 or change < track.grain):
        track.grain = change
    if track.samples < 3:  # The first values after switching on can be anything.
        return
    if level < track.level and was_held:
        # Gas does not hold a value exactly, so this is the converter's or the firmware's doing.
        track.jump = max(track.jump, min(change, _credible_jump(track, level)))
    if level < track.level and (not track.ready or _is_noise(track, level)):
        track.steps += 1
        share = 1 / min(track.steps, _STEP_MEMORY)
        track.mean_step += share * (change - track.mean_step)
        # Many tiny corrections must not hide a converter's coarse steps.
        track.step += share * change / track.mean_step * (change - track.step)


@compiled(allocates=False, inline=True)
def learn_spread(track: Record, departure: float, elapsed: float, age: float) -> None:
    """Average the departures. A rise that goes on and on must not keep raising its threshold."""
    usual = max(track.spread, track.threshold / (2 * _WANDERS))
    modest = track.threshold < _MODEST * size_at(track, track.centre[LEVEL])
    may_grow = modest or track.spread < _GROWTH_IN_A_RISE * track.spread_before_rise
    size = min(abs(departure), (4.0 if departure < 0 else 2.0 if may_grow else 1.0) * usual)
    share = max(1.5 * elapsed / age, elapsed / _SPREAD_MEMORY)
    track.spread += min(share, 0.2) * (size - track.spread)
    track.jump *= 1 - min(elapsed / _SPREAD_MEMORY, 0.01)


@compiled(allocates=False, inline=True)
def wander(track: Record, unseen: float) -> float:
    """How far clean air may have moved while the baseline could not follow it."""
    daily = max(3 * track.swing, min(0.1 * track.span, 2 * track.threshold))
    return float(daily * min(unseen / (6 * HOUR), 1.0) + 0.003 * track.span * unseen / DAY)
