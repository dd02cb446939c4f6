"""One value of one channel, taken through the stages that judge it."""

import math
from typing import NamedTuple

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels.summary import Floats
from firedamp.detection.findings import NONE
from firedamp.detection.kernels import (
    decide,
    departures,
    envelope,
    habits,
    joint,
    learning,
    limits,
    validate,
)
from firedamp.detection.kernels import level as levels
from firedamp.detection.kernels.layout import (
    FROZEN,
    IN_GAS,
    SATURATED,
    Departure,
    Reading,
    Record,
    Table,
)
from firedamp.detection.tuning import MINUTE


class Evidence(NamedTuple):
    """What one reading says about gas."""

    alone: Departure
    borne_out: Departure
    """As much of it as a recent reading also reaches."""
    believed: Departure
    """The first on a channel whose single readings are trusted, and otherwise the second."""
    high: float
    """The highest level that two readings show, and `low` the lowest."""
    low: float
    saturated: bool
    """This reading and the one before are at the end of the range."""


@compiled(allocates=False, inline=True)
def take_newest(
    gauge: Record, device: Record, tuning: Record, value: float, time: float
) -> tuple[float, float, bool]:
    """Make this the channel's value. Return the time since the last, the usual, and if a gap."""
    elapsed = time - gauge.time if gauge.time else 0.0
    usual = gauge.interval or elapsed
    gauge.time, gauge.previous, gauge.value = time, gauge.value, value
    gauge.interval = usual + 0.2 * (min(elapsed, 3 * usual) - usual)
    gauge.longest_gap = max(gauge.longest_gap, min(elapsed, time - device.resumed))
    device.interval = gauge.interval or device.interval
    return elapsed, usual, elapsed > max(tuning.gap_intervals * usual, tuning.sample_period / 3)


@compiled(allocates=False, inline=True)
def judge(
    track: Record, gauge: Record, device: Record, groups: Table, rules: Record, reading: Reading
) -> bool:
    """Judge a gas channel's newest reading, and tell whether it is clean air to learn from."""
    chart, tuning = track.live, rules.tuning
    validate.take_in(track, rules, reading)
    in_gas, stuck = chart.phase == IN_GAS, validate.is_stuck(track, tuning, reading.time)
    swinging = validate.is_swinging(gauge, tuning)
    seen = _weigh(track, chart, device.weather, tuning, reading, not swinging, 1.0)
    after_gap = reading.follows_gap or track.validate.rewarming.began > 0
    if (
        after_gap
        and not in_gas
        and learning.is_rewarming(track, device, rules, reading, seen.alone)
    ):
        return False

    if seen.alone.score > tuning.raised:
        is_lone = seen.borne_out.score < tuning.raised
        decide.count_spike(chart, tuning, reading, seen.alone.score, is_lone)
    shared = rules.mewma and _is_shared(track, device, groups, tuning, reading, seen)
    if in_gas:
        joint.note_gas(device, groups)
        if not _hold(track, chart, device, rules, reading, seen, shared, stuck):
            habits.learn(track, rules)
            envelope.keep_if_ordinary(track)
        elif not (stuck or device.paused) and decide.is_doubtful(
            track, tuning, reading, seen.alone
        ):
            learning.hand_over(track, device, tuning, reading)
        return False
    if _raise_if_gas(track, chart, device, tuning, reading, seen, shared):
        envelope.discard(track)
        return False
    if reading.saturated or swinging:
        return False
    decide.watch(chart, seen.alone.baseline, seen.alone.threshold)
    if device.paused:
        return False
    envelope.note(track, seen.high, seen.low)
    return validate.may_teach(track, tuning, reading, stuck)


@compiled(allocates=False, inline=True)
def _weigh(
    track: Record,
    chart: Record,
    weather: Floats,
    tuning: Record,
    reading: Reading,
    is_sound: bool,
    caution: float,
) -> Evidence:
    """Measure a reading against the baselines, with thresholds that are `caution` times as wide."""
    high, low = decide.confirm(chart, tuning, reading)
    saturated = decide.stays_saturated(chart, reading)
    alone = borne_out = believed = Departure(high, 0.0, math.nan, math.nan, 0.0, False, 0.0)
    if is_sound and track.validate.ready:
        horizons = departures.survey(track, tuning, reading, weather, caution)
        alone = borne_out = believed = departures.of_level(reading.level, horizons)
        if alone.score > tuning.raised:
            borne_out = departures.of_level(high, horizons)
            believed = alone if decide.trusts_one_reading(track, tuning, reading) else borne_out
    return Evidence(alone, borne_out, believed, high, low, saturated)


@compiled(allocates=False, inline=True)
def _is_shared(
    track: Record, device: Record, groups: Table, tuning: Record, reading: Reading, seen: Evidence
) -> bool:
    """Only sudden rises count, since weather and pollution lift all sensors together, but slowly.

    Another device can bear out a lone reading. A device's own channels may glitch together.
    """
    if track.profile.indoors:  # People move all of a room's air quality channels at once.
        return False
    counts = track.live.phase != IN_GAS or track.live.shared
    in_array, in_zone = counts * seen.borne_out.sudden, counts * seen.believed.sudden
    return joint.is_shared(device, groups, tuning, track.profile.seat, reading, in_array, in_zone)


@compiled(allocates=False, inline=True)
def _raise_if_gas(
    track: Record,
    chart: Record,
    device: Record,
    tuning: Record,
    reading: Reading,
    seen: Evidence,
    shared: bool,
) -> bool:
    """Begin a leak if the reading shows one, and tell whether it does."""
    is_confirmed = seen.borne_out.score > 1
    is_plain = is_confirmed or seen.saturated or seen.believed.score > tuning.lone_thresholds
    if not (is_plain or shared):
        return False
    found = seen.borne_out if is_confirmed else seen.believed
    decide.begin(chart, track, tuning, reading, found, not is_plain)
    habits.begin(track, chart)
    habits.follow(track, chart, tuning, reading, device.paused)
    return True


@compiled(allocates=False, inline=True)
def _hold(
    track: Record,
    chart: Record,
    device: Record,
    rules: Record,
    reading: Reading,
    seen: Evidence,
    shared: bool,
    stuck: bool,
) -> bool:
    """Follow a leak through one more reading, and tell whether it stands."""
    is_gas = shared or reading.saturated or seen.alone.score > rules.tuning.clear_share
    # One high reading would raise an alarm by itself, so it also ends a habit's excuse.
    is_lone = chart.episode.excused and seen.believed.score > rules.tuning.lone_thresholds
    if not decide.hold(
        chart, rules, reading, reading.level if is_lone else seen.high, is_gas, stuck
    ):
        decide.rest(chart, track.validate.ready)
        return False
    if is_gas:
        habits.follow(track, chart, rules.tuning, reading, device.paused)
    return True


@compiled(allocates=False, inline=True)
def faults_of(track: Record, gauge: Record, rules: Record, reading: Reading) -> int:
    if not reading.saturated:
        gauge.unsaturated_seen = reading.time
        return FROZEN * validate.is_frozen(track, rules, reading)
    since = max(gauge.unsaturated_seen, track.live.began)
    return int(SATURATED * (track.live.phase == IN_GAS and reading.time - since >= MINUTE))


@compiled(allocates=False)
def judge_late(
    finding: Record, gauge: Record, tracks: Table, doses: Table, device: Record, rules: Record
) -> None:
    """Judge an older value against the limits and the held baselines, learning nothing."""
    time, value, tuning = finding.time, finding.value, rules.tuning
    finding.late = True
    finding.before = finding.after = gauge.late_conditions
    if validate.is_impossible(gauge, value) or time == gauge.late_time:
        return
    elapsed = abs(time - gauge.late_time)
    gauge.late_time, gauge.late_arrival = time, gauge.time
    conditions = limits.set_points(gauge, gauge.late, gauge.late_conditions, value, time)
    finding.progress = limits.has_progressed(gauge.late, finding.before, conditions, value, time)
    if gauge.dose != NONE and not device.paused:
        limits.add_to_dose(doses[gauge.dose], value, time, min(elapsed, gauge.interval), gauge.time)
    if gauge.track != NONE and not validate.was_warming_up(tracks[gauge.track], time):
        track: Record = tracks[gauge.track]
        level = levels.of_value(track.profile, value)
        gap = elapsed > tuning.gap_intervals * gauge.interval
        saturated = validate.is_saturated(gauge, value)
        reading = Reading(level, time, elapsed, gauge.interval, gap, saturated)
        _judge_late(track, device, rules, reading)
        conditions |= decide.conditions_of(track.late)
        finding.progress |= decide.has_progressed(track.late, tuning, time)
    finding.after = gauge.late_conditions = conditions


@compiled(allocates=False, inline=True)
def _judge_late(track: Record, device: Record, rules: Record, reading: Reading) -> None:
    chart, tuning, rewarming = track.late, rules.tuning, track.validate.late_rewarming
    in_gas, after_gap = chart.phase == IN_GAS, reading.follows_gap or rewarming.began > 0
    caution = 1.0 if in_gas else tuning.margin  # The baselines are from another time.
    seen = _weigh(track, chart, device.late_weather, tuning, reading, True, caution)
    if in_gas:
        _hold(track, chart, device, rules, reading, seen, False, False)
    elif not (after_gap and validate.is_rewarming(rewarming, tuning, reading, seen.alone.score)):
        _raise_if_gas(track, chart, device, tuning, reading, seen, False)
