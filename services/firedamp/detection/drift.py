"""Drift: a change in the cleanest air that a sensor sees, against a reference that took weeks.

Pollution only adds to a reading, so a low quantile of the days' lowest levels is the sensor's own.
Sizes are levels, which gas raises.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from firedamp.detection.findings import Finding
from firedamp.detection.profiles import profile_of
from firedamp.detection.tables import Channel
from firedamp.detection.tuning import DAY, Tuning
from firedamp.domain.channels import Role

Floats: TypeAlias = NDArray[np.float64]
Day: TypeAlias = tuple[float, float, float, float]
"""The day's number, its lowest level, and the heat and damp in which that was seen."""

_FEW_DAYS = 3
_MONTH_DAYS = 30
_TRIVIAL_EXPOSURE = 0.05
"""A toxic gas's zero may creep by this share of its 8-hour limit, whatever the ratio."""
_RAW_SIGNAL_DOUBLES = 0.4
"""A raw signal goes as about the square root of the gas, so it gains this share as that doubles."""


@dataclass(slots=True)
class DriftHistory:
    """What is remembered of one channel since its last calibration."""

    first: list[Day] = field(default_factory=list)
    latest: list[Day] = field(default_factory=list)
    days_beyond: int = 0
    """For how many days it has been drifting; negative, for how many it has been well within."""
    percent: float | None = None
    percent_per_month: float | None = None


class Movement(NamedTuple):
    """A channel's change since its reference."""

    reference: float
    change: float
    per_month: float
    days: float
    signal: float
    """The size that it is measured against: the reference, or near zero the noise."""
    is_near_zero: bool
    is_too_fast: bool
    """It rises faster than sensors age."""
    is_slow_leak: bool
    """The gas has doubled at that pace."""


class _Levels(NamedTuple):
    first: Floats
    latest: Floats
    slope: float
    scatter: float


def add_day(
    history: DriftHistory, channel: Channel, finding: Finding, tuning: Tuning, percent: float
) -> Movement | None:
    """Remember the day that has ended. `percent` is the change that counts as drift."""
    kept = round(tuning.drift_days)
    day = finding.time // DAY - 1, finding.cleanest, finding.cleanest_heat, finding.cleanest_damp
    history.first = [*history.first, day][:kept]
    history.latest = [*history.latest, day][-kept:]
    if len(history.latest) < 2 * _FEW_DAYS:
        return None

    first, latest = np.array(history.first), np.array(history.latest)
    levels = _levels(first, latest, (0.0, 0.0))
    corrected = _levels(first, latest, (finding.per_heat, finding.per_damp))
    # Traffic follows the sun too. Slopes are believed only where they make the days agree.
    levels = corrected if corrected.scatter < levels.scatter / 3 else levels
    reference, ago = _cleanest(levels.first, tuning), latest[-1, 0] - latest[:, 0]
    lasting = _cleanest(levels.latest, tuning) - reference
    # The last weeks are brought up to today where they follow a clear trend.
    trend = levels.slope * (abs(levels.slope) * ago[0] > 2 * tuning.drift_scatters * levels.scatter)
    projected = _cleanest(levels.latest + trend * ago, tuning) - reference
    last_days = float(levels.latest[-_FEW_DAYS:].min()) - reference
    change = float(np.median([lasting, projected, last_days]))

    role = channel.description.role
    size = profile_of(channel, tuning).signal_share * (1.0 if role.logarithmic else abs(reference))
    noise = tuning.drift_scatters * max(levels.scatter, finding.step)
    limits = channel.description.limits
    if role is Role.GAS and limits and limits.twa:
        noise = max(noise, _TRIVIAL_EXPOSURE * limits.twa)
    limit = max(percent / 100 * size, noise)
    typical = float(np.median(levels.latest) - np.median(levels.first))
    follows_reference = latest[len(latest) // 2, 0] > first[-1, 0]
    proven = min(np.sign(change) * lasting, np.sign(change) * typical)
    beyond = follows_reference and abs(change) > limit and proven > max(limit / 2, noise)
    _count_days(history, beyond, partly=proven > limit / 4)

    signal, per_month = max(size, noise), levels.slope * _MONTH_DAYS
    doubled = signal * (1.0 if channel.description.is_concentration else _RAW_SIGNAL_DOUBLES)
    too_fast = change > 0 and trend * _MONTH_DAYS > tuning.slow_leak_pace * signal
    return Movement(
        reference=reference,
        change=change,
        per_month=per_month,
        days=float(latest[-1, 0] - first[0, 0] + 1),
        signal=signal,
        is_near_zero=size < noise and not role.logarithmic,
        is_too_fast=bool(too_fast),
        is_slow_leak=bool(too_fast and last_days > max(doubled, finding.ordinary_rise)),
    )


def _count_days(history: DriftHistory, beyond: bool, *, partly: bool) -> None:
    if beyond:
        history.days_beyond = max(history.days_beyond, 0) + 1
    else:
        history.days_beyond = 0 if partly else min(history.days_beyond, 0) - 1


def _levels(first: Floats, latest: Floats, slopes: tuple[float, float]) -> _Levels:
    usual = first[:, 2:].mean(axis=0)
    early, late = (days[:, 1] - (days[:, 2:] - usual) @ slopes for days in (first, latest))
    slope, scatter = _trend(latest[:, 0], late)
    return _Levels(early, late, slope, max(scatter, _trend(first[:, 0], early)[1]))


def _cleanest(levels: Floats, tuning: Tuning) -> float:
    return float(np.sort(levels)[int(tuning.cleanest_share * len(levels))])


def _trend(days: Floats, levels: Floats) -> tuple[float, float]:
    """Theil and Sen's slope, and the scatter about it as a standard deviation."""
    earlier, later = np.triu_indices(len(days), 1)
    apart = np.maximum(days[later] - days[earlier], 1)
    slope = float(np.median((levels[later] - levels[earlier]) / apart))
    residuals = levels - slope * (days - days[0])
    return slope, 1.25 * float(np.abs(residuals - np.median(residuals)).mean())
