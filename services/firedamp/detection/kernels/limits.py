"""Set points and time-weighted averages. They need no baseline, and learn nothing."""

import math

from firedamp.clustering.compiled import compiled
from firedamp.detection.kernels.layout import (
    BINS,
    HIGH,
    LOW,
    STEL,
    TWA,
    Record,
)
from firedamp.detection.tuning import HOUR, MINUTE

_OFF_DELAY = MINUTE
DEADBAND, OXYGEN_DEADBAND = 0.05, 0.01
_FURTHER = 0.1


@compiled(allocates=False, inline=True)
def set_points(gauge: Record, trip: Record, before: int, value: float, time: float) -> int:
    """Trip on one reading; release after a minute clear of the deadband."""
    deadband, conditions = gauge.deadband, 0
    beyond = gauge.low_sign * (value - gauge.low)
    if beyond >= (-deadband * abs(gauge.low) if before & LOW else 0.0):
        trip.low_seen = time
        conditions |= LOW
    elif 0 <= time - trip.low_seen < _OFF_DELAY and not math.isnan(beyond):
        conditions |= before & LOW
    beyond = gauge.high_sign * (value - gauge.high)
    if beyond >= (-deadband * abs(gauge.high) if before & HIGH else 0.0):
        trip.high_seen = time
        conditions |= HIGH
    elif 0 <= time - trip.high_seen < _OFF_DELAY and not math.isnan(beyond):
        conditions |= before & HIGH
    return conditions


@compiled(allocates=False, inline=True)
def has_progressed(trip: Record, before: int, after: int, value: float, time: float) -> bool:
    """Keep the extremes while a limit is passed, and ask for a finding as they grow or age."""
    if not after & (LOW | HIGH | TWA | STEL):
        return False
    if not before & (LOW | HIGH | TWA | STEL):
        trip.highest = trip.lowest = trip.reported = value
        trip.reported_at = time
    is_extreme = not trip.lowest <= value <= trip.highest
    trip.highest, trip.lowest = max(trip.highest, value), min(trip.lowest, value)
    further = is_extreme and abs(value - trip.reported) > _FURTHER * abs(trip.reported)
    if not further and abs(time - trip.reported_at) < MINUTE:
        return False
    trip.reported, trip.reported_at = value, time
    return True


@compiled(allocates=False)
def _advance(average: Record, newest: int) -> None:
    for stale in range(max(average.newest + 1, newest - BINS + 1), newest + 1):
        average.totals[stale % BINS] = average.seconds[stale % BINS] = 0.0
    average.newest = newest
    average.total = average.covered = 0.0
    for index in range(BINS):
        average.total += average.totals[index]
        average.covered += average.seconds[index]


@compiled(allocates=False)
def _add(
    average: Record, window: float, value: float, time: float, lasted: float, now: float
) -> None:
    """Spread a reading over the bins that it stands for. A full bin takes no repeats."""
    width = window / (BINS - 1)
    last = int(time / width)
    if last > average.newest:
        _advance(average, last)
    for number in range(max(int((time - lasted) / width), average.newest - BINS + 1), last + 1):
        seconds = min(time, (number + 1) * width) - max(time - lasted, number * width)
        room = min(width, now - number * width) - average.seconds[number % BINS]
        seconds = max(min(seconds, room), 0.0)
        average.seconds[number % BINS] += seconds
        average.totals[number % BINS] += seconds * value
        average.covered += seconds
        average.total += seconds * value


@compiled(allocates=False)
def _exceeded(average: Record, window: float, time: float, watched: float, before: bool) -> bool:
    """A gap counts as the mean of the rest, never as zero. Time before the first reading does."""
    gone = time / (window / (BINS - 1)) - average.newest
    oldest = (average.newest + 1) % BINS
    covered = average.covered - gone * average.seconds[oldest]
    total = average.total - gone * average.totals[oldest]
    average.coverage = min(covered / window, 1.0)
    average.mean = total / covered * min(watched / window, 1.0) if covered > 0 else 0.0
    return bool(average.mean > average.limit * (1 - DEADBAND if before else 1 + 1e-9))


@compiled(allocates=False)
def add_to_dose(dose: Record, value: float, time: float, lasted: float, now: float) -> None:
    dose.started = min(dose.started, time - lasted) if dose.started else time
    _add(dose.twa, 8 * HOUR, value, time, lasted, now)
    _add(dose.stel, 15 * MINUTE, value, time, lasted, now)


@compiled(allocates=False)
def averages(dose: Record, before: int, time: float) -> int:
    watched = time - dose.started
    twa = _exceeded(dose.twa, 8 * HOUR, time, watched, before & TWA != 0)
    stel = _exceeded(dose.stel, 15 * MINUTE, time, watched, before & STEL != 0)
    return TWA * twa | STEL * stel
