"""One value of one channel, taken through the stages."""

import math

from firedamp.clustering.compiled import compiled
from firedamp.detection.findings import NONE
from firedamp.detection.kernels import (
    decide,
    departures,
    envelope,
    habits,
    joint,
    limits,
    validate,
)
from firedamp.detection.kernels import level as levels
from firedamp.detection.kernels.layout import (
    FIRST_SAMPLES,
    FROZEN,
    IN_GAS,
    LONG,
    SATURATED,
    SHORT,
    Departure,
    Reading,
    Record,
    Table,
)
from firedamp.detection.tuning import DAY, MINUTE

_UNKNOWN = Departure(0.0, math.nan, math.nan, 0.0, 0.0)
"""For a channel that has no baseline yet."""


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
) -> tuple[float, bool]:
    """Judge a gas channel's newest reading. Return its joint score, and if it is clean air."""
    chart, tuning, weather = track.live, rules.tuning, device.weather
    validate.take_in(track, rules, reading)
    high, low = decide.confirm(chart, tuning, reading)
    saturated, in_gas = decide.stays_saturated(chart, reading), chart.phase == IN_GAS
    stuck = validate.is_stuck(track, tuning, reading.time)
    swinging = validate.is_swinging(gauge, tuning)
    alone = borne_out = _UNKNOWN
    if track.validate.ready and not swinging:
        horizons = departures.survey(track, tuning, reading, weather, in_gas)
        alone = borne_out = departures.of_level(reading.level, horizons)
        if alone.score > tuning.joint_least:
            borne_out = departures.of_level(high, horizons)
    after_gap = reading.follows_gap or track.validate.rewarming.began > 0
    if after_gap and not in_gas and _is_rewarming(track, device, rules, reading, alone):
        return 0.0, False

    is_raised = alone.score > tuning.joint_least
    if is_raised:
        lone = borne_out.score < tuning.joint_least
        decide.count_spike(chart, tuning, reading, alone.score, lone)
    if is_raised or track.episode.began:
        habits.follow(track, rules, reading, high, borne_out, device.paused)
    if in_gas:
        _hold(track, device, rules, reading, high, alone, stuck)
        return 0.0, False
    if is_raised or saturated:
        shared = joint.is_shared(device, groups, tuning, _joint_score(track, borne_out))
        if _is_gas(track, tuning, reading, high, alone, borne_out, shared, saturated):
            return 0.0, False
    if reading.saturated or swinging:
        return 0.0, False
    decide.watch(chart, alone)
    if device.paused:
        return 0.0, False
    envelope.note(track, high, low)
    return _joint_score(track, alone), validate.may_teach(track, tuning, reading, stuck)


@compiled(allocates=False, inline=True)
def _joint_score(track: Record, departure: Departure) -> float:
    """People move all of a room's air quality channels at once, so that is no evidence."""
    return 0.0 if track.profile.indoors else departure.score


@compiled(allocates=False)
def _is_rewarming(
    track: Record, device: Record, rules: Record, reading: Reading, departure: Departure
) -> bool:
    tuning = rules.tuning
    if validate.is_rewarming(track.validate.rewarming, tuning, reading, departure.score):
        return True
    unpowered = validate.take_unpowered(track)
    if unpowered == 0:
        return False
    if departure.lasting < departures.threshold_of(track, LONG):  # It may stay high for days.
        departures.follow(track, rules, reading, device.weather, tuning.sample_period)
    envelope.lose_familiarity(track, tuning, unpowered, reading.interval)
    return True


@compiled(allocates=False)
def _is_gas(
    track: Record,
    tuning: Record,
    reading: Reading,
    high: float,
    alone: Departure,
    borne_out: Departure,
    shared: bool,
    saturated: bool,
) -> bool:
    """Tell whether a raised reading is gas, and begin a leak unless a habit excuses it."""
    chart, found = track.live, borne_out.score > 1 or shared
    plain = saturated or (not found and decide.is_plain_alone(track, tuning, reading, alone.score))
    if not (found or plain):
        return False
    if plain or not habits.excuses(track, tuning):
        level, departure = (high, borne_out) if found else (reading.level, alone)
        decide.begin(chart, track, tuning, reading, level, departure)
        envelope.discard(track)
    return True


@compiled(allocates=False)
def _hold(
    track: Record,
    device: Record,
    rules: Record,
    reading: Reading,
    high: float,
    alone: Departure,
    stuck: bool,
) -> None:
    if not decide.hold(track.live, rules, reading, high, alone.score, stuck):
        decide.rest(track.live, track.validate.ready)
    elif not (stuck or device.paused) and decide.is_doubtful(track, rules.tuning, reading, alone):
        _hand_over(track, device, rules.tuning, reading)


@compiled(allocates=False)
def _hand_over(track: Record, device: Record, tuning: Record, reading: Reading) -> None:
    """Ask for the sensor to be checked, and go on watching from where it stands."""
    decide.doubt(track.live, reading.level, reading.time)
    habits.abandon(track)
    departures.move_to(track, reading.level, device.weather, reading.time, tuning.short_horizon)
    envelope.lose_familiarity(track, tuning, math.inf, reading.interval)


@compiled(allocates=False, inline=True)
def faults_of(track: Record, gauge: Record, rules: Record, reading: Reading) -> int:
    if not reading.saturated:
        gauge.unsaturated_seen = reading.time
        return FROZEN * validate.is_frozen(track, rules, reading)
    since = max(gauge.unsaturated_seen, track.live.began)
    return int(SATURATED * (track.live.phase == IN_GAS and reading.time - since >= MINUTE))


@compiled(allocates=False, inline=True)
def sample_is_due(track: Record, rules: Record, time: float) -> bool:
    period = validate.sample_period(rules, track.envelope.age)
    return bool(not track.validate.ready or time - track.departures.sampled_at >= period)


@compiled(allocates=False)
def _seed(track: Record, device: Record, tuning: Record, reading: Reading) -> None:
    """Take the first samples for clean air, and forget whatever came before them."""
    samples = track.first_samples
    age = min(reading.time - track.validate.born, FIRST_SAMPLES * tuning.sample_period)
    age = max(age, FIRST_SAMPLES * reading.interval, 1.0)
    departures.move_to(track, samples[FIRST_SAMPLES // 2], device.weather, reading.time, age)
    levels.forget_weather(track)
    size = max(samples[-2] - samples[1], track.validate.largest_fall / 2)
    envelope.seed(track, tuning, size, age, reading.interval)
    decide.rest(track.live, True)
    decide.doubt_first_baseline(track, samples[FIRST_SAMPLES // 2], reading.time)
    decide.watch(track.live, _short_horizon(track, device))


@compiled(allocates=False, inline=True)
def _short_horizon(track: Record, device: Record) -> Departure:
    baseline = departures.baseline_of(track, device.weather, SHORT)
    return Departure(0.0, baseline, departures.threshold_of(track, SHORT), 0.0, 0.0)


@compiled(allocates=False)
def learn(track: Record, device: Record, rules: Record, reading: Reading) -> bool:
    """Take a sample of clean air, and tell whether it ends a day."""
    tuning, time, weather = rules.tuning, reading.time, device.weather
    if not track.validate.ready:
        if validate.warm_up(track, rules, time):
            _seed(track, device, tuning, reading)
        return False
    seconds = min(time - track.departures.sampled_at, tuning.sample_period + 2 * reading.interval)
    alone, puff = departures.take_sample(track, rules, reading)
    if departures.has_sunk(track, tuning, reading, seconds):
        if track.envelope.age < DAY:  # Its envelope was that of gas, too.
            validate.start_over(track, reading.level, time)
            decide.rest(track.live, False)
            return False
        departures.move_to(track, reading.level, weather, time, tuning.middle_horizon)
    envelope.learn(track, tuning, reading, weather, seconds, not (alone or track.episode.excused))
    centre = track.departures.centres[LONG]
    levels.learn_weather(track.weather, tuning, reading.level, weather, centre, seconds)
    if not puff:
        departures.follow(track, rules, reading, weather, seconds)
    decide.review_doubt(track.live, track)
    return departures.note_cleanest(track, tuning, time, seconds)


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
        finding.progress |= decide.has_progressed(track.late, time)
    finding.after = gauge.late_conditions = conditions


@compiled(allocates=False, inline=True)
def _judge_late(track: Record, device: Record, rules: Record, reading: Reading) -> None:
    chart, tuning, ready = track.late, rules.tuning, track.validate.ready
    high, _ = decide.confirm(chart, tuning, reading)
    saturated, in_gas = decide.stays_saturated(chart, reading), chart.phase == IN_GAS
    alone = found = _UNKNOWN
    if ready:
        horizons = departures.survey(track, tuning, reading, device.late_weather, in_gas)
        alone = departures.of_level(reading.level, horizons)
        found = departures.of_level(high, horizons)
    rewarming = track.validate.late_rewarming
    after_gap = reading.follows_gap or rewarming.began > 0
    if in_gas:
        if not decide.hold(chart, rules, reading, high, alone.score, False):
            decide.rest(chart, ready)
    elif after_gap and validate.is_rewarming(rewarming, tuning, reading, alone.score):
        return
    elif saturated or found.score > 1:
        decide.begin(chart, track, tuning, reading, high, found)
