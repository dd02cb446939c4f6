"""The last stage: it raises, holds and clears a channel's leak, or hands it to an operator."""

import math

from firedamp.clustering.compiled import compiled
from firedamp.detection.kernels import departures
from firedamp.detection.kernels.layout import (
    CHECK,
    CONFIRMING,
    GAS,
    IN_DOUBT,
    IN_GAS,
    LEVEL,
    LONG,
    MIDDLE,
    SHORT,
    STARTING,
    WATCHING,
    Departure,
    Reading,
    Record,
)
from firedamp.detection.tuning import HOUR, MINUTE


@compiled(allocates=False, inline=True)
def _spikes(chart: Record, tuning: Record, reading: Reading) -> float:
    """How many lone readings have passed the threshold lately."""
    memory = tuning.spike_readings * reading.interval
    return float(chart.spikes * math.exp(-abs(reading.time - chart.spiked_at) / memory))


@compiled(allocates=False, inline=True)
def confirm(chart: Record, tuning: Record, reading: Reading) -> tuple[float, float]:
    """Return the highest and the lowest level that this reading and a recent one both reach.

    Where spikes are so common that two will come together by chance, it takes three.
    """
    highest, second, lowest = -math.inf, -math.inf, math.inf
    for index in range(min(chart.count, CONFIRMING)):
        level = chart.recent[index]
        highest, second = max(highest, level), max(second, min(highest, level))
        lowest = min(lowest, level)
    chart.recent[chart.count % CONFIRMING] = reading.level
    chart.count = chart.count + 1 if chart.count < 2 * CONFIRMING - 1 else CONFIRMING
    common = tuning.common_spikes
    if chart.spikes > common and _spikes(chart, tuning, reading) > common:
        highest = second
    return min(highest, reading.level), max(lowest, reading.level)


@compiled(allocates=False, inline=True)
def stays_saturated(chart: Record, reading: Reading) -> bool:
    again: bool = chart.was_saturated and reading.saturated
    chart.was_saturated = reading.saturated
    return again


@compiled(allocates=False)
def count_spike(chart: Record, tuning: Record, reading: Reading, score: float, lone: bool) -> None:
    """Count a reading over the threshold out of clean air. Take it back if more follows."""
    window = CONFIRMING * reading.interval
    if 0 < reading.time - chart.spiked_at <= window + reading.interval / 2:
        chart.spikes, chart.spiked_at = max(chart.spikes - 1, 0.0), chart.spiked_at - 2 * window
    elif score > 1 and lone and reading.time - chart.gas_seen > HOUR:  # Or it is likely a puff.
        chart.spikes, chart.spiked_at = _spikes(chart, tuning, reading) + 1, reading.time


@compiled(allocates=False, inline=True)
def trusts_one_reading(track: Record, tuning: Record, reading: Reading) -> bool:
    """A slow device may catch a plume only once.

    That counts once some hours have shown that the channel is not given to spikes.
    """
    if reading.interval < tuning.sample_period or track.envelope.age < tuning.middle_horizon:
        return False
    return bool(_spikes(track.live, tuning, reading) < tuning.common_spikes / 3)


@compiled(allocates=False, inline=True)
def watch(chart: Record, baseline: float, threshold: float) -> None:
    """Note where clean air stands."""
    chart.baseline, chart.threshold = baseline, threshold


@compiled(allocates=False, inline=True)
def rest(chart: Record, ready: bool) -> None:
    """Be in no gas."""
    chart.phase = STARTING if not ready else IN_DOUBT if chart.doubted_since else WATCHING


@compiled(allocates=False)
def dismiss(chart: Record, ready: bool) -> None:
    """End any leak, and judge the next reading afresh."""
    chart.count, chart.was_saturated = 0, False
    rest(chart, ready)


@compiled(allocates=False)
def begin(
    chart: Record, track: Record, tuning: Record, reading: Reading, found: Departure, shared: bool
) -> None:
    """Raise a leak. `found` is the departure of as much of it as is believed."""
    time, level = reading.time, found.level
    chart.phase, chart.recurring = IN_GAS, time - chart.gas_seen < HOUR
    chart.baseline, chart.threshold = found.baseline, found.threshold
    chart.shared, chart.gradual = shared, found.gradual
    is_new = track.envelope.age < tuning.first_day
    chart.placeholder = is_new and track.validate.changes < tuning.proving_changes
    chart.moves, chart.peak, readings = track.validate.moves, reading.level, 0
    for index in range(min(chart.count, CONFIRMING)):
        chart.peak = max(chart.peak, chart.recent[index])
        readings += chart.recent[index] - found.baseline > tuning.clear_share * found.threshold
    # Each reading stands for the interval before it.
    chart.began = time - max(readings, 1) * reading.interval
    chart.gas_seen, chart.reported_at, chart.mild_for = time, time, 0.0
    chart.smoothed = chart.crest = chart.grown_to = chart.ebb = 0.0
    chart.rise = chart.reported_rise = max(level - found.baseline, 0.0)


@compiled(allocates=False, inline=True)
def hold(
    chart: Record, rules: Record, reading: Reading, level: float, is_gas: bool, stuck: bool
) -> bool:
    """Follow a leak through one more reading, and tell whether it stands."""
    chart.peak, chart.rise = max(chart.peak, reading.level), max(chart.rise, level - chart.baseline)
    if is_gas:
        chart.gas_seen = reading.time
        return True
    # A first short puff clears quickly; gas that comes and goes is given the full time.
    brief = max(MINUTE, 10 * reading.interval, chart.gas_seen - chart.began)
    wait = rules.clear_after if chart.recurring else min(brief, rules.clear_after)
    return bool(stuck or reading.follows_gap or reading.time - chart.gas_seen <= wait)


@compiled(allocates=False, inline=True)
def _mild_rise(track: Record, tuning: Record) -> float:
    """The largest lasting rise that is hard to tell from a change in the sensor."""
    chart, signal = track.live, track.envelope.signal
    several = (1 + tuning.mild) * departures.threshold_of(track, SHORT)
    if chart.placeholder and track.validate.moves - chart.moves > tuning.proving_changes:
        mild = math.inf
    elif track.envelope.age < tuning.middle_horizon:
        # So young a baseline knows nothing of the daily cycle. The alarm's own ebb shows it.
        mild = min(tuning.doubt_ebbs * chart.ebb, max(tuning.doubt_signals * signal, several))
    else:
        mild = tuning.clear_share * departures.threshold_of(track, LONG)
    mild = max(mild, min(tuning.sudden_share * signal, several))
    return float(min(mild, tuning.set_point_share * (track.profile.set_point - chart.baseline)))


@compiled(allocates=False)
def is_doubtful(track: Record, tuning: Record, reading: Reading, departure: Departure) -> bool:
    """Whether a leak has for hours been mild, and has stopped growing."""
    chart = track.live
    if reading.time > chart.gas_seen or reading.follows_gap:
        return False
    share = min(reading.elapsed / tuning.short_horizon, 1.0)
    chart.smoothed += share * (reading.level - chart.baseline - chart.smoothed)
    chart.crest = max(chart.crest, chart.smoothed)
    if chart.crest > tuning.growth * chart.grown_to:
        chart.grown_to, chart.mild_for = chart.crest, 0.0
    chart.ebb = max(chart.ebb, chart.crest - chart.smoothed)
    mild = _mild_rise(track, tuning)
    # Stronger gas counts against the doubt, and the more the stronger it is.
    if reading.saturated or not mild > 0:
        chart.mild_for = 0.0
    elif departure.lasting > mild:
        chart.mild_for = max(
            chart.mild_for - reading.elapsed * (departure.lasting / mild) ** 2, 0.0
        )
    else:
        chart.mild_for += reading.elapsed
    return bool(chart.mild_for > tuning.doubt_after)


@compiled(allocates=False)
def doubt(chart: Record, tuning: Record, level: float, time: float) -> None:
    """End a leak by asking for the sensor to be checked."""
    if not chart.doubted_since:
        chart.doubted_since, chart.doubted_baseline = time, chart.baseline
        chart.doubt_ends_below = chart.baseline + tuning.raised * (level - chart.baseline)
    chart.phase = IN_DOUBT


@compiled(allocates=False)
def doubt_first_baseline(track: Record, tuning: Record, level: float, time: float) -> None:
    """Gas that came during the warm-up is in the baseline. Doubt one that holds much of it."""
    profile = track.profile
    is_oxygen = profile.rests_at < 0
    if profile.indoors or not (profile.concentration or is_oxygen):
        return
    cleanest = max(track.validate.lowest, profile.rests_at)
    much = tuning.set_point_share * (profile.set_point - cleanest)
    if cleanest > 0:  # Methane is a leak long before it nears a set point.
        much = min(much, 10 * max(cleanest, profile.flat_rise))
    if level - cleanest > max(much, cleanest, profile.least_rise):
        track.live.baseline = cleanest
        doubt(track.live, tuning, level, time)


@compiled(allocates=False, inline=True)
def review_doubt(chart: Record, track: Record) -> None:
    """End the doubt once clean air has been back at the old baseline for hours."""
    if chart.phase != IN_DOUBT:
        return
    if track.departures.centres[MIDDLE, LEVEL] < chart.doubt_ends_below:
        chart.doubted_since, chart.phase = 0.0, WATCHING


@compiled(allocates=False, inline=True)
def is_alarming(chart: Record) -> bool:
    return bool(chart.phase == IN_GAS and not chart.episode.excused)


@compiled(allocates=False, inline=True)
def conditions_of(chart: Record) -> int:
    return int(GAS * is_alarming(chart) | CHECK * (chart.doubted_since > 0))


@compiled(allocates=False, inline=True)
def has_progressed(chart: Record, tuning: Record, time: float) -> bool:
    """Ask for a finding when a leak has grown, and once a minute while it lasts."""
    if not is_alarming(chart):
        return False
    if chart.rise <= tuning.growth * chart.reported_rise and time - chart.reported_at < MINUTE:
        return False
    chart.reported_rise, chart.reported_at = chart.rise, time
    return True
