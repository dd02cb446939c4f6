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
    """Give each horizon the widest of four thresholds."""
    own, profile = track.envelope, track.profile
    own.signal = levels.signal_at(profile, track.departures.centres[MIDDLE, LEVEL])
    age = own.age + interval
    few = FIRST_SAMPLES / own.samples + (tuning.first_minutes / age) ** 2
    unfamiliar = math.exp(-own.familiar / tuning.first_day)
    noise = max(tuning.noise_steps * own.step, track.validate.grain)
    swing, least = _swing(own, tuning, unfamiliar), _least(track, tuning)
    for horizon in range(HORIZONS):
        is_sudden, size = horizon == SHORT, own.sizes[horizon]
        youth = 1 + (tuning.first_minutes if is_sudden else tuning.middle_horizon) / age
        width = youth + few + unfamiliar * (1.0 if is_sudden else tuning.gradual_doubt)
        margin = tuning.margin if is_sudden else tuning.gradual_margin
        learned = margin * max(size * width, noise * (youth + few))

        # A rise that is small beside the signal needs more evidence, unless the signal is offset.
        caution = tuning.sudden_caution if is_sudden else tuning.gradual_caution
        if own.signal > tuning.offset_envelopes * max(size, noise):
            caution = 1.0
        share = tuning.sudden_share if is_sudden else tuning.gradual_share
        trifle = min(share * youth * own.signal, caution * learned)
        own.thresholds[horizon] = max(learned, trifle, swing, least)


@compiled(allocates=False, inline=True)
def _swing(own: Record, tuning: Record, unfamiliar: float) -> float:
    """What the air does over days it may also do suddenly, once hours have shown what that is."""
    restless = min(own.sizes[LONG] / max(own.signal, _FINEST), 0.5)
    swing = tuning.margin * own.sizes[LONG] * own.age / (own.age + tuning.middle_horizon)
    return float(swing * (1 + tuning.restless_width * unfamiliar * restless**2))


@compiled(allocates=False, inline=True)
def _least(track: Record, tuning: Record) -> float:
    """The floor for the channel's role, and for a value that has not yet shown its noise."""
    profile, centres = track.profile, track.departures.centres
    least = max(profile.least_signals * abs(centres[LONG, LEVEL]), _FINEST)
    is_whole = profile.sign < 0 and centres[MIDDLE, LEVEL] == math.floor(centres[MIDDLE, LEVEL])
    flat = max(tuning.flat_share * track.envelope.signal, profile.flat_rise)
    flat = max(flat, tuning.flat_units * is_whole)
    return float(max(least, flat * (1 - track.validate.changes / tuning.proving_changes)))


@compiled(allocates=False)
def discard(track: Record) -> None:
    """Forget the excursions that led up to an alarm."""
    own = track.envelope
    own.top, own.bottom = -math.inf, math.inf
    for horizon in range(HORIZONS):
        own.excursions[horizon, HEIGHT] = own.excursions[horizon, ENDED] = 0.0


@compiled(allocates=False)
def keep_if_ordinary(track: Record) -> None:
    """Learn an alarm that has ended, if only a raised sensitivity made it one.

    Otherwise the envelope would see nothing above the narrowed threshold, and shrink without end.
    """
    chart, dullness = track.live, track.profile.dullness
    if chart.shared or not chart.rise * dullness < chart.threshold:
        return
    for horizon in range(HORIZONS):
        height = chart.baseline + chart.rise - track.departures.centres[horizon, LEVEL]
        if height * dullness < departures.threshold_of(track, horizon):
            track.envelope.excursions[horizon, ENDED] = height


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
    if 0 < fall < threshold and height < tuning.raised * threshold:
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
