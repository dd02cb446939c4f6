"""The third stage: how far a level stands above clean air.

Three centroids follow clean air over minutes, hours and days, so a rise too slow to leave
one behind shows against the next. The first is a ClusCTA track, with its trend.

None follows gas: nothing is learned in an alarm, MCOD keeps lone puffs out, and no sample
pulls as if it lay more than a threshold away.
"""

import math

from firedamp.clustering.compiled import compiled
from firedamp.clustering.kernels import centroid, mcod, summary
from firedamp.clustering.kernels.summary import CENTRE, UPDATED, Floats
from firedamp.detection.kernels import level as levels
from firedamp.detection.kernels.layout import (
    CONFIRMING,
    DAMP,
    HEAT,
    HORIZONS,
    LEVEL,
    LONG,
    MIDDLE,
    NEIGHBOURHOOD,
    NEIGHBOURS,
    SHORT,
    Departure,
    Horizons,
    Reading,
    Record,
)
from firedamp.detection.tuning import DAY


@compiled(allocates=False, inline=True)
def length_of(tuning: Record, horizon: int, interval: float) -> float:
    seconds = tuning.short_horizon if horizon == SHORT else tuning.middle_horizon
    seconds = tuning.long_horizon if horizon == LONG else seconds
    return float(max(seconds, CONFIRMING * interval))


@compiled(allocates=False, inline=True)
def threshold_of(track: Record, horizon: int) -> float:
    profile = track.profile
    return float(max(track.envelope.thresholds[horizon], profile.least_rise) * profile.dullness)


@compiled(allocates=False, inline=True)
def baseline_of(track: Record, weather: Floats, horizon: int) -> float:
    """Weather may excuse a rise of up to a threshold, but a bad thermometer cannot make one."""
    excuse = min(levels.weather_effect(track, weather, horizon), threshold_of(track, horizon))
    trend = track.departures.trend if horizon == SHORT else 0.0
    return float(track.departures.centres[horizon, LEVEL] + max(excuse, 0.0) + trend)


@compiled(allocates=False, inline=True)
def is_stale(track: Record, tuning: Record, reading: Reading, horizon: int) -> bool:
    """Whether the centroid was last taught too long before or after the reading to describe it."""
    unseen = abs(reading.time - track.departures.followed_at)
    return bool(unseen > length_of(tuning, horizon, reading.interval))


@compiled(allocates=False, inline=True)
def survey(
    track: Record, tuning: Record, reading: Reading, weather: Floats, caution: float
) -> Horizons:
    """Find where clean air stands for this reading, and the horizon that is nearest to alarming."""
    long, middle = baseline_of(track, weather, LONG), baseline_of(track, weather, MIDDLE)
    short = baseline_of(track, weather, SHORT)
    for_long, for_middle = threshold_of(track, LONG), threshold_of(track, MIDDLE)
    for_short = threshold_of(track, SHORT)
    if is_stale(track, tuning, reading, SHORT):  # The next horizon stands in for it.
        middle = max(middle, long) if is_stale(track, tuning, reading, MIDDLE) else middle
        short = max(short - track.departures.trend, middle)

    baseline, threshold = short, for_short
    if middle + for_middle < baseline + threshold:
        baseline, threshold = middle, for_middle
    if long + for_long < baseline + threshold:
        baseline, threshold = long, for_long
    return Horizons(baseline, caution * threshold, short, long, for_short)


@compiled(allocates=False, inline=True)
def of_level(level: float, horizons: Horizons) -> Departure:
    baseline, threshold, lasting = horizons.baseline, horizons.threshold, level - horizons.long
    # The return from a dip is no leak: gas must also stand clear of the ordinary level.
    most = 2 * lasting / horizons.short_threshold
    score = min((level - baseline) / threshold, most)
    sudden = min((level - horizons.short) / horizons.short_threshold, most)
    gradual = level - horizons.short < (level - baseline) / 2
    return Departure(level, score, baseline, threshold, sudden, gradual, lasting)


@compiled(allocates=False, inline=True)
def _teach(
    track: Record, horizon: int, level: float, time: float, seconds: float, length: float
) -> None:
    """Only the short centroid's trend is used, so the others are kept as summaries alone."""
    point, decay = track.point[:3], 1 / (length * math.log(2.0))
    mean = track.centroid[centroid.MEAN] if horizon == SHORT else track.summaries[horizon - 1]
    point[LEVEL] = level
    if horizon == SHORT:
        centroid.learn(track.centroid, point, time, seconds, decay)
    else:
        if horizon == LONG:  # A gap does not make the ordinary level any less ordinary.
            mean[UPDATED] = max(mean[UPDATED], time - seconds)
        summary.fade(mean, time, decay)
        summary.add(mean, point, seconds, 0.0)
    for axis in range(3):
        track.departures.centres[horizon, axis] = mean[CENTRE + axis]


@compiled(allocates=False)
def move_to(track: Record, level: float, weather: Floats, time: float, seconds: float) -> None:
    """Take this level for clean air on every horizon, as if it had been seen for `seconds`."""
    own = track.departures
    track.point[HEAT], track.point[DAMP] = weather[HEAT], weather[DAMP]
    track.point[LEVEL] = level
    centroid.reset(track.centroid)
    for row in range(HORIZONS - 1):
        summary.start(track.summaries[row], track.point[:3], time, 0.0)
    for horizon in range(HORIZONS):
        _teach(track, horizon, level, time, seconds, math.inf)
    own.sampled_at = own.followed_at = time
    own.trend = own.sunk_for = 0.0


@compiled(allocates=False, inline=True)
def take_sample(track: Record, rules: Record, reading: Reading) -> tuple[bool, bool]:
    """Tell whether MCOD finds the sample alone, and whether among enough to call it a puff."""
    tuning = rules.tuning
    track.departures.sampled_at = reading.time
    if not rules.mcod or reading.interval * (NEIGHBOURHOOD - 1) > tuning.short_horizon:
        return False, False
    # A value that is held for hours has no usual step, so whatever leaves it briefly is a puff.
    moving = min(
        CONFIRMING * max(reading.interval, tuning.sample_period) / track.validate.hold, 1.0
    )
    radius = tuning.neighbour_steps * max(moving * track.envelope.step, track.validate.grain)
    settings = mcod.Settings(radius * radius, NEIGHBOURS, NEIGHBOURHOOD, tuning.short_horizon)
    track.point[LEVEL] = reading.level
    alone = mcod.screen(track.window, settings, track.point[:1], reading.time)
    is_full = track.window[0, mcod.SEEN] - track.window[0, mcod.OLDEST] == NEIGHBOURHOOD
    return alone, bool(alone and is_full)


@compiled(allocates=False, inline=True)
def follow(track: Record, rules: Record, reading: Reading, weather: Floats, seconds: float) -> None:
    """Teach the centroids a sample of clean air, which stands for this many seconds."""
    tuning, own, short = rules.tuning, track.departures, track.centroid
    track.point[HEAT], track.point[DAMP] = weather[HEAT], weather[DAMP]
    for horizon in range(HORIZONS if rules.cluscta else 0):
        level = reading.level
        if horizon == LONG or not is_stale(track, tuning, reading, horizon):
            level = min(level, baseline_of(track, weather, horizon) + threshold_of(track, horizon))
            level = max(level, own.centres[horizon, LEVEL] - threshold_of(track, SHORT))
        length = length_of(tuning, horizon, reading.interval)
        _teach(track, horizon, level, reading.time, seconds, length)
    # A steady rise is left to the longer horizons. Following a fall would overshoot at its end.
    own.trend = max(short[centroid.SLOPE, CENTRE] * centroid.lead(short, reading.time), 0.0)
    own.followed_at = reading.time


@compiled(allocates=False, inline=True)
def _is_near_zero(track: Record) -> bool:
    """Within a unit of zero, a fall in concentration is noise and not the end of gas."""
    profile = track.profile
    return bool(
        profile.concentration and track.departures.centres[LONG, LEVEL] < profile.flat_rise / 2
    )


@compiled(allocates=False, inline=True)
def has_sunk(track: Record, tuning: Record, reading: Reading, seconds: float) -> bool:
    """Whether the level has lain so long below the ordinary one that this was not clean air.

    A baseline that was learned in gusts has a wide threshold. There the sign is a deep, dead calm.
    """
    own, level, threshold = track.departures, reading.level, threshold_of(track, SHORT)
    if _is_near_zero(track):
        own.dropped, own.sunk_for = False, 0.0
        return False
    fall, sudden = own.centres[LONG, LEVEL] - level, own.centres[SHORT, LEVEL] - level > threshold
    own.dropped = fall > threshold and (own.dropped or sudden)
    halved = fall > abs(level) > 0 and not track.profile.indoors and track.envelope.age < DAY
    if fall > threshold or (halved and abs(level - own.sunk_to) < tuning.calm_share * fall):
        own.sunk_for += seconds
    else:
        own.sunk_for, own.sunk_to = 0.0, level
    enough = min(tuning.sunk_share * track.envelope.age, DAY / 2)
    return bool(own.sunk_for > max(enough, length_of(tuning, SHORT, reading.interval)))


@compiled(allocates=False, inline=True)
def note_cleanest(track: Record, tuning: Record, time: float, seconds: float) -> bool:
    """Keep the short centroid's lowest point of each day, and tell when a watched day has ended."""
    own, centres, day = track.cleanest, track.departures.centres, math.floor(time / DAY)
    ended = day != own.day and own.watched >= tuning.middle_horizon
    if day != own.day:
        own.day, own.watched = day, 0.0
        for axis in range(3):
            own.yesterday[axis] = own.today[axis]
    if own.watched == 0 or centres[SHORT, LEVEL] < own.today[LEVEL]:
        for axis in range(3):
            own.today[axis] = centres[SHORT, axis]
    own.watched += seconds
    return bool(ended)
