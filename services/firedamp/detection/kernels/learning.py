"""What the stages learn from a sample of clean air, and when they start from a new baseline."""

import math

from firedamp.clustering.compiled import compiled
from firedamp.detection.kernels import decide, departures, envelope, validate
from firedamp.detection.kernels import level as levels
from firedamp.detection.kernels.layout import FIRST_SAMPLES, LONG, SHORT, Departure, Reading, Record
from firedamp.detection.tuning import DAY


@compiled(allocates=False, inline=True)
def sample_is_due(track: Record, rules: Record, time: float) -> bool:
    period = validate.sample_period(rules, track.envelope.age)
    return bool(not track.validate.ready or time - track.departures.sampled_at >= period)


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
    is_ordinary = track.profile.indoors or not alone  # Where people are, puffs are ordinary.
    envelope.learn(track, tuning, reading, weather, seconds, is_ordinary)
    centre = track.departures.centres[LONG]
    levels.learn_weather(track.weather, tuning, reading.level, weather, centre, seconds)
    if not puff:
        departures.follow(track, rules, reading, weather, seconds)
    decide.review_doubt(track.live, track)
    return departures.note_cleanest(track, tuning, time, seconds)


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
    decide.doubt_first_baseline(track, tuning, samples[FIRST_SAMPLES // 2], reading.time)
    baseline = departures.baseline_of(track, device.weather, SHORT)
    decide.watch(track.live, baseline, departures.threshold_of(track, SHORT))


@compiled(allocates=False)
def is_rewarming(
    track: Record, device: Record, rules: Record, reading: Reading, departure: Departure
) -> bool:
    """Tell whether a heater is still warming after a gap. Where it settles is clean air."""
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
def hand_over(track: Record, device: Record, tuning: Record, reading: Reading) -> None:
    """Ask for the sensor to be checked, and go on watching from where it stands."""
    decide.doubt(track.live, tuning, reading.level, reading.time)
    departures.move_to(track, reading.level, device.weather, reading.time, tuning.short_horizon)
    envelope.lose_familiarity(track, tuning, math.inf, reading.interval)
