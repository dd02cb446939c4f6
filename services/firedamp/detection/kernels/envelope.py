"""The fourth stage: how far each departure goes in this channel's own clean air.

An envelope is a high quantile of the heights of past excursions. An excursion is learned only
once it has come back down, and never if it alarmed, so a growing leak cannot raise its own
threshold.
"""

import math

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels.summary import Floats
from firedamp.detection.kernels import departures, histogram
from firedamp.detection.kernels import level as levels
from firedamp.detection.kernels.histogram import Histogram
from firedamp.detection.kernels.layout import (
    ENDED,
    FIRST_SAMPLES,
    HEIGHT,
    HORIZONS,
    LEVEL,
    LONG,
    MIDDLE,
    SHORT,
    TOP,
    Reading,
    Record,
)
from firedamp.detection.tuning import HOUR

_FINEST = 1e-30
"""Keeps every ratio to a threshold finite."""
_BLOCKS_IN_YOUTH = 30
_STEP_MEMORY = 200.0


@compiled(allocates=False, inline=True)
def follow_excursion(excursion: Floats, height: float, top: float, now: float) -> None:
    """Note a peak of this height and level. It has ended once the level `now` is half way down."""
    if excursion[HEIGHT] <= 0 or top > excursion[TOP]:
        excursion[TOP] = top
    excursion[HEIGHT] = max(excursion[HEIGHT], height)
    if excursion[TOP] - now > excursion[HEIGHT] / 2 or height <= 0:
        excursion[ENDED] = max(excursion[ENDED], excursion[HEIGHT])
        excursion[HEIGHT] = 0.0


@compiled(allocates=False, inline=True)
def is_due(age: float, added_at: float) -> bool:
    """Histograms take each hour's greatest excursion, and shorter blocks while they are young."""
    return age - added_at >= min(age / _BLOCKS_IN_YOUTH, HOUR)


@compiled(allocates=False)
def add_block(
    heights: Histogram, excursion: Floats, tuning: Record, age: float, seconds: float
) -> float:
    """Return the new envelope. Memory grows with age, so a restless start is soon forgotten."""
    keep = math.exp(-seconds / min(age, tuning.envelope_memory))
    histogram.add(heights, excursion[ENDED], seconds, keep)
    excursion[ENDED] = 0.0
    return histogram.exceeded_by(heights, tuning.tail)


@compiled(allocates=False)
def set_thresholds(track: Record, tuning: Record, interval: float) -> None:
    own, profile = track.envelope, track.profile
    ordinary = track.departures.centres[MIDDLE, LEVEL]
    own.signal = levels.signal_at(profile, ordinary)
    age = own.age + interval
    few = FIRST_SAMPLES / own.samples + (tuning.first_minutes / age) ** 2
    unfamiliar = math.exp(-own.familiar / tuning.first_day)
    noise = max(tuning.noise_steps * own.step, track.validate.grain)
    # What the air does over days it may also do suddenly, once hours have shown what that is.
    restless = min(own.sizes[LONG] / max(own.signal, _FINEST), 0.5)
    swing = tuning.margin * own.sizes[LONG] * own.age / (own.age + tuning.middle_horizon)
    swing *= 1 + tuning.restless_width * unfamiliar * restless**2
    least = max(profile.least_signals * abs(track.departures.centres[LONG, LEVEL]), _FINEST)
    unproven = 1 - track.validate.changes / tuning.proving_changes
    if unproven > 0:
        whole_units = tuning.flat_units * (ordinary == math.floor(ordinary) and profile.sign < 0)
        flat = max(tuning.flat_share * own.signal, profile.flat_rise, whole_units)
        least = max(least, unproven * flat)

    for horizon in range(HORIZONS):
        young = tuning.first_minutes if horizon == SHORT else tuning.middle_horizon
        youth = 1 + (tuning.first_day if horizon == LONG else young) / age
        size = max(own.sizes[horizon] * (youth + few + unfamiliar), noise * (youth + few))
        threshold = (tuning.margin if horizon == SHORT else tuning.gradual_margin) * size
        share = tuning.sudden_share if horizon == SHORT else tuning.gradual_share
        is_offset = own.signal > tuning.offset_envelopes * max(own.sizes[horizon], noise)
        caution = tuning.sudden_caution if horizon == SHORT else tuning.gradual_caution
        share = min(share * youth, tuning.largest_share)
        trifle = min(share * own.signal, (1.0 if is_offset else caution) * threshold)
        # But slow swings must not deafen a channel that never moves suddenly.
        borrowed = min(swing, tuning.gradual_caution * threshold)
        own.thresholds[horizon] = max(threshold, trifle, borrowed, least)
    if profile.logarithmic and own.age < tuning.middle_horizon:
        own.thresholds[SHORT] = min(own.thresholds[SHORT], math.log(tuning.plain_ratio))


@compiled(allocates=False)
def discard(track: Record) -> None:
    """Forget the excursions that led up to an alarm."""
    own = track.envelope
    own.top, own.bottom = -math.inf, math.inf
    for horizon in range(HORIZONS):
        own.excursions[horizon, HEIGHT] = own.excursions[horizon, ENDED] = 0.0


@compiled(allocates=False)
def seed(track: Record, tuning: Record, size: float, age: float, interval: float) -> None:
    """Begin with this envelope on every horizon."""
    own = track.envelope
    own.age = own.added_at = age
    own.familiar, own.samples, own.level = age, FIRST_SAMPLES, track.validate.level
    own.step, own.steps = size / tuning.noise_steps, 1.0
    discard(track)
    for horizon in range(HORIZONS):
        histogram.reset(track.histograms[horizon])
        histogram.add(track.histograms[horizon], size, age, 1.0)
        own.sizes[horizon] = size
    set_thresholds(track, tuning, interval)


@compiled(allocates=False, inline=True)
def note(track: Record, high: float, low: float) -> None:
    """Keep the extremes between samples."""
    own = track.envelope
    own.top, own.bottom = max(own.top, high), min(own.bottom, low)


@compiled(allocates=False)
def lose_familiarity(track: Record, tuning: Record, unpowered: float, interval: float) -> None:
    """A heated sensor that has gone cold comes back at another level, like a new one."""
    own = track.envelope
    known = min(own.familiar, tuning.long_horizon)
    own.familiar = known * math.exp(-unpowered / tuning.first_day)
    set_thresholds(track, tuning, interval)


@compiled(allocates=False, inline=True)
def _learn_step(track: Record, tuning: Record, level: float) -> None:
    """Learn the size of steps from those that go down, and not from the end of a puff."""
    own, threshold = track.envelope, departures.threshold_of(track, SHORT)
    fall, height = own.level - level, own.level - track.departures.centres[SHORT, LEVEL]
    if 0 < fall < threshold and height < tuning.episode_from * threshold:
        own.steps += 1
        own.step += (fall - own.step) / min(own.steps, _STEP_MEMORY)
    own.level = level


@compiled(allocates=False, inline=True)
def learn(
    track: Record, tuning: Record, reading: Reading, weather: Floats, seconds: float, usable: bool
) -> None:
    """Take a sample that stands for this many seconds, with the peaks since the last if usable."""
    own = track.envelope
    _learn_step(track, tuning, reading.level)
    dip = track.departures.centres[SHORT, LEVEL] - own.bottom
    is_gradual = dip < departures.threshold_of(track, SHORT) and not track.departures.dropped
    for horizon in range(HORIZONS if usable else 0):
        excursion = own.excursions[horizon]
        if departures.is_stale(track, tuning, reading, horizon):
            excursion[HEIGHT] = 0.0
            continue
        height = own.top - departures.baseline_of(track, weather, horizon)
        if height < departures.threshold_of(track, horizon):  # More is the return from a dip.
            follow_excursion(excursion, height, own.top, min(reading.level, own.top))
        # Until a day has shown how far the air rises, its gradual falls are the best guide.
        fall = track.departures.centres[horizon, LEVEL] - own.bottom
        fall += min(levels.weather_effect(track, weather, horizon), 0.0)
        if own.age < tuning.first_day and is_gradual:
            excursion[ENDED] = max(excursion[ENDED], fall)
    own.top, own.bottom = -math.inf, math.inf
    own.age, own.familiar, own.samples = own.age + seconds, own.familiar + seconds, own.samples + 1

    if is_due(own.age, own.added_at):
        for horizon in range(HORIZONS):
            heights, excursion = track.histograms[horizon], own.excursions[horizon]
            block = own.age - own.added_at
            own.sizes[horizon] = add_block(heights, excursion, tuning, own.age, block)
        own.added_at = own.age
        set_thresholds(track, tuning, reading.interval)
