"""The first stage: it sets aside sentinels, placeholders, frozen values and warm-up."""

import math

from firedamp.clustering.compiled import compiled
from firedamp.detection.kernels.layout import (
    FIRST_SAMPLES,
    GAS,
    HIGH,
    IMPOSSIBLE,
    IN_GAS,
    LOW,
    SHORT,
    Reading,
    Record,
)
from firedamp.detection.tuning import DAY

_REGISTER_TOPS, _REGISTER_BOTTOM = (65_535.0, 32_767.0), -32_768.0


@compiled(allocates=False, inline=True)
def _is_register_end(gauge: Record, value: float) -> bool:
    """Whether a sensor gives a 16-bit register's last value, which it was nowhere near."""
    is_end = value in _REGISTER_TOPS or value == _REGISTER_BOTTOM
    return bool(is_end and gauge.measures and not (gauge.time and 0.5 < gauge.value / value < 2))


@compiled(allocates=False, inline=True)
def is_saturated(gauge: Record, value: float) -> bool:
    """Whether gas has driven the value to the end of its range, or of its register."""
    if gauge.falls:
        return bool(value <= gauge.full_scale)
    if value not in _REGISTER_TOPS:
        return bool(value >= gauge.full_scale)
    nearing = gauge.previous < gauge.value and gauge.value > gauge.low / 2
    return bool(value >= gauge.full_scale or nearing or gauge.conditions & (GAS | LOW | HIGH))


@compiled(allocates=False, inline=True)
def is_impossible(gauge: Record, value: float) -> bool:
    if value < gauge.least or value > gauge.most:
        return True
    return _is_register_end(gauge, value) and not is_saturated(gauge, value)


@compiled(allocates=False, inline=True)
def is_below_clean_air(track: Record, tuning: Record, value: float) -> bool:
    """Whether a value is further from gas than any air, drift or noise could take this sensor."""
    profile, chart = track.profile, track.live
    if not track.validate.ready or profile.indoors:
        return False
    if profile.concentration:
        reach = (1 + 2 * tuning.mild) * max(track.envelope.thresholds[SHORT], tuning.flat_units)
        return bool(value < min(chart.baseline, 0.0) - reach)
    if track.envelope.age < tuning.middle_horizon:  # So young a baseline may itself be gas.
        return False
    # A loose plug leaves a raw signal near nothing, and a resistance near infinity.
    if profile.logarithmic:
        return bool(tuning.dead_share * value > math.exp(-chart.baseline))
    is_far_from_zero = profile.sign > 0 and chart.baseline > 2 * chart.threshold
    return bool(is_far_from_zero and value < tuning.dead_share * chart.baseline)


@compiled(allocates=False)
def note_impossible(gauge: Record, tuning: Record, value: float, time: float) -> int:
    """Count an impossible value, and return the fault if it makes one."""
    away_from_gas = (value > gauge.value) == gauge.falls
    gauge.swings += away_from_gas and value != gauge.impossible_value
    gauge.impossible_count += tuning.faulty_readings if _is_register_end(gauge, value) else 1
    gauge.impossible_seen, gauge.impossible_value = time, value
    return IMPOSSIBLE if gauge.impossible_count >= tuning.faulty_readings else 0


@compiled(allocates=False, inline=True)
def note_possible(gauge: Record, tuning: Record, time: float) -> int:
    """Return the fault, if impossible values have been too recent for it to end."""
    if gauge.impossible_count == 0:
        return 0
    patience = max(tuning.short_horizon / 2, tuning.gap_intervals * gauge.interval)
    if abs(time - gauge.impossible_seen) > patience:
        gauge.impossible_count = gauge.swings = 0.0
    return IMPOSSIBLE if gauge.impossible_count >= tuning.faulty_readings else 0


@compiled(allocates=False, inline=True)
def is_swinging(gauge: Record, tuning: Record) -> bool:
    """A channel that swings to impossible values is broken. One repeated error code is not that."""
    return bool(gauge.swings >= tuning.faulty_readings)


@compiled(allocates=False)
def start_over(track: Record, level: float, time: float) -> None:
    """Observe the channel as if it were new."""
    own = track.validate
    own.ready, own.samples, own.level, own.lowest = False, 0, level, level
    own.started, own.largest_fall = own.started or time, 0.0
    own.born = own.changed_at = time
    own.changes = own.hold = own.holds = 0.0


@compiled(allocates=False, inline=True)
def _were_placeholders(track: Record, tuning: Record, reading: Reading) -> bool:
    """Some sensors send zeros at first. What follows them is gas only if a set point says so."""
    own = track.validate
    only_zeros = own.level == 0 and own.moves == 0
    is_gas = own.ready and 0 < track.profile.set_point <= 100 * reading.level
    return bool(only_zeros and reading.time - own.born < tuning.short_horizon and not is_gas)


@compiled(allocates=False, inline=True)
def take_in(track: Record, rules: Record, reading: Reading) -> None:
    """Note how long values last, by how much they change, and whether they rest on a floor."""
    own, tuning, level, time = track.validate, rules.tuning, reading.level, reading.time
    if own.born == 0 or (level != 0 and _were_placeholders(track, tuning, reading)):
        start_over(track, level, time)
    if reading.follows_gap:  # Nothing is known of the value during a gap.
        own.changed_at = min(own.changed_at + reading.elapsed - reading.interval, time)
    if level == own.level:
        return
    held, change = time - own.changed_at, abs(level - own.level)
    if not own.ready and own.samples > 1 and reading.interval < tuning.sample_period / 3:
        own.largest_fall = max(own.largest_fall, own.level - level)  # The samples may miss it.
    own.level, own.changed_at, own.moves = level, time, own.moves + 1
    if level < own.lowest:
        own.lowest, own.visits_to_lowest = level, 0.0
    own.visits_to_lowest += level == own.lowest
    if track.live.phase == IN_GAS:
        return
    # Puffs say nothing of the sensor's noise.
    own.changes += not own.ready or change < tuning.raised * track.live.threshold
    # Differences of decimal fractions carry rounding errors, which are no evidence of resolution.
    if change > 1e-9 * abs(level) and (own.grain == 0 or change < own.grain):
        own.grain = change
    own.holds = own.holds / (1 + held / tuning.long_horizon) + 1
    own.hold += (held - own.hold) / own.holds
    share = 1 / min(own.holds, 5 * tuning.proving_changes)
    own.long_changes += share * ((change > 1.5 * own.grain) - own.long_changes)


@compiled(allocates=False, inline=True)
def _is_resting(track: Record, tuning: Record) -> bool:
    """Many sensors report one value for all clean air: zero, 400 ppm of CO2, 20.9% of oxygen."""
    own, profile, chart = track.validate, track.profile, track.live
    if profile.logarithmic:
        return False
    if own.level == profile.rests_at:
        return bool(
            not own.ready or profile.indoors or abs(own.level - chart.baseline) < chart.threshold
        )
    returns = profile.indoors or own.visits_to_lowest >= tuning.faulty_readings
    return bool(own.level == own.lowest and returns)


@compiled(allocates=False, inline=True)
def _is_lively(track: Record, tuning: Record) -> bool:
    """Whether noise often moves the channel by more than its resolution."""
    own = track.validate
    return bool(own.changes >= tuning.proving_changes and own.long_changes * tuning.stuck_holds > 1)


@compiled(allocates=False, inline=True)
def is_stuck(track: Record, tuning: Record, time: float) -> bool:
    """Whether the value has lasted too long to learn from, or to clear an alarm on."""
    held = time - track.validate.changed_at
    if held <= max(tuning.stuck_holds * track.validate.hold, tuning.sample_period):
        return False
    return _is_lively(track, tuning) and not _is_resting(track, tuning)


@compiled(allocates=False, inline=True)
def may_teach(track: Record, tuning: Record, reading: Reading, stuck: bool) -> bool:
    """A sudden zero is a dropout. If it lasts on a new sensor, that one started in gas."""
    own, time = track.validate, reading.time
    if reading.level != 0 or not own.ready or track.live.baseline < track.live.threshold:
        return not stuck
    lasts = time - own.changed_at > tuning.short_horizon
    return bool(lasts and (not stuck or time - own.born < DAY))


@compiled(allocates=False, inline=True)
def is_frozen(track: Record, rules: Record, reading: Reading) -> bool:
    own, tuning = track.validate, rules.tuning
    held = reading.time - own.changed_at
    if held < max(rules.frozen_after, tuning.frozen_holds * max(own.hold, reading.interval)):
        return False
    should_move = _is_lively(track, tuning) or (track.profile.logarithmic and own.moves == 0)
    return bool((should_move or held > DAY) and not _is_resting(track, tuning))


@compiled(allocates=False, inline=True)
def sample_period(rules: Record, age: float) -> float:
    """Samples come quickly at first, so that the warm-up holds enough of them."""
    period = max(rules.warm_up / (FIRST_SAMPLES + 3), age / 120)
    return float(min(period, rules.tuning.sample_period))


@compiled(allocates=False)
def _is_settling(track: Record, tuning: Record) -> bool:
    """Whether the first samples run nearly all one way, as after switching on."""
    net = travelled = 0.0
    for back in range(1, FIRST_SAMPLES):
        newer = track.validate.samples - back
        change = track.first_samples[newer % FIRST_SAMPLES]
        change -= track.first_samples[(newer - 1) % FIRST_SAMPLES]
        net += change
        travelled += abs(change)
    return bool(abs(net) > tuning.one_way_share * travelled)


@compiled(allocates=False)
def warm_up(track: Record, rules: Record, time: float) -> bool:
    """Take a sample, and tell whether they have settled. If so, they are left sorted."""
    own, samples = track.validate, track.first_samples
    age = time - own.born
    if time - own.sampled_at < sample_period(rules, age / 4):
        return False
    samples[own.samples % FIRST_SAMPLES] = own.level
    own.samples, own.sampled_at = own.samples + 1, time
    if own.samples < FIRST_SAMPLES or age < rules.warm_up:
        return False
    if age < rules.warm_up + rules.tuning.longest_settling and _is_settling(track, rules.tuning):
        return False
    for end in range(1, FIRST_SAMPLES):
        for index in range(end, 0, -1):
            if samples[index] < samples[index - 1]:
                samples[index], samples[index - 1] = samples[index - 1], samples[index]
    own.ready, own.seeded = True, time
    return True


@compiled(allocates=False)
def is_rewarming(own: Record, tuning: Record, reading: Reading, excess: float) -> bool:
    """A heated sensor reads like gas when its power returns, and then falls without a pause.

    `excess` is in thresholds.
    """
    time = reading.time
    if own.began == 0:
        if excess < tuning.raised or reading.interval >= tuning.short_horizon:
            return False
        own.began, own.unpowered = time, reading.elapsed
    else:
        wait = max(tuning.sample_period / 2, tuning.gap_intervals * reading.interval)
        if 0 <= time - own.checked < wait:
            return True
        falling = excess < (1 - tuning.rewarming_fall) * own.excess
        in_time = 0 <= time - own.began < tuning.longest_rewarming
        if not (falling and in_time and excess > tuning.raised):
            fell = own.checked > own.began
            own.began, own.unpowered = 0.0, own.unpowered * fell
            return False
    own.excess, own.checked = excess, time
    return True


@compiled(allocates=False, inline=True)
def take_unpowered(track: Record) -> float:
    """The length of the gap that a finished warm-up has shown to be a loss of power, once."""
    unpowered: float = track.validate.rewarming.unpowered
    track.validate.rewarming.unpowered = 0.0
    return unpowered


@compiled(allocates=False, inline=True)
def was_warming_up(track: Record, time: float) -> bool:
    """A repeat of the sensor's own start-up would look like gas."""
    return bool(track.validate.started <= time <= track.validate.seeded)
