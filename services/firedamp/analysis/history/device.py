"""What one device's history shows: its drift, its exposures, and a sample of its readings."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from firedamp.analysis.arrays import Floats, Integers, Mask
from firedamp.analysis.history.baseline import (
    Baseline,
    Regressors,
    fit_baseline,
    frozen_rows,
)
from firedamp.analysis.history.cutting import EXPOSED_ABOVE, cut_exposures
from firedamp.domain.channels import Role
from firedamp.domain.levels import response, to_level, to_value, value_per_level
from firedamp.domain.readings import Readings
from firedamp.fingerprint.features import features
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS

LEAST_ROWS = 20
_LEAST_RELATIVE_NOISE = 0.003
_LARGEST_VALUE = 1e15
_GAP_INTERVALS = 5
_SERIES_ROWS = 1_000
_LEAST_DAYS_FOR_MONTHLY = 6
"""Over fewer days, a part of the daily cycle passes for a trend, and a month would magnify it."""


@dataclass(frozen=True)
class Drift:
    """In the channel's own unit, with the weather taken out."""

    baseline: float
    noise: float
    per_day: float | None
    percent_per_month: float | None
    """None also for a history of a few days, and for a baseline that is close to zero."""


@dataclass(frozen=True, eq=False)
class Exposure:
    device: DeviceKey
    start_ms: int
    end_ms: int
    height: float
    """Its peak, in spreads of the baseline."""
    baseline: Floats
    """For each channel, in its own unit."""
    onset_seen: bool
    """If not, its baseline and its rise are unknown."""


@dataclass(frozen=True)
class Study:
    device: DeviceKey
    channels: tuple[str, ...]
    """Those that are watched, sorted."""
    roles: tuple[Role, ...]
    interval_ms: int
    last_ms: int
    noise: Floats
    """For each channel, in the unit of its response."""
    drift: list[Drift]
    exposures: list[Exposure]
    exposed_share: float
    sample_times: Integers
    sample_heights: Floats
    """The highest channel, in spreads above its baseline. Exposed rows get up to half of them."""
    series_times: Integers
    series: Floats
    """One signal for the whole device, weather included, to compare with its neighbours'."""


def study_device(history: Readings, roles: Mapping[str, Role], sample_rows: int) -> Study | None:
    """Study one device's readings, in time order. None if no watched channel has enough."""
    times = history.times
    columns = dict(zip(history.channels, _plausible(history.values).T, strict=True))
    signals = {
        name: _bridged(times, signal)
        for name, values in sorted(columns.items())
        if roles[name].learned
        and np.isfinite(signal := to_level(roles[name], values)).sum() >= LEAST_ROWS
    }
    if not signals:
        return None
    own_roles = tuple(roles[name] for name in signals)
    regressors = Regressors(times / DAY_MS, _weather(times, columns, roles))
    baselines = [
        fit_baseline(regressors, signal, _least_noise(role, signal))
        for role, signal in zip(own_roles, signals.values(), strict=True)
    ]
    table = np.column_stack(list(signals.values()))
    clean = np.column_stack([each.clean for each in baselines])
    spreads = np.array([each.spread for each in baselines])
    heights = np.nan_to_num((table - clean) / spreads)
    # A device that is stuck, at the end of its range or anywhere else, shows no gas.
    heights[np.all([frozen_rows(signal) for signal in table.T], axis=0)] = 0

    interval_ms = int(np.median(np.diff(times)))
    after_gap = np.diff(times, prepend=-np.inf) > _GAP_INTERVALS * interval_ms
    exposures, exposed = [], np.zeros(len(times), np.bool_)
    for start, end in cut_exposures(times, heights, after_gap):
        exposed[start:end] = True
        peak = start + int(heights[start:end].max(axis=1).argmax())
        # The air just before is a better baseline than the regression, which spans days.
        before = heights[max(start - 6, 0) : max(start - 1, 0)]
        offset = np.median(before, axis=0).clip(-3, 3) if len(before) else 0
        levels = zip(own_roles, clean[peak] + offset * spreads, strict=True)
        exposures.append(
            Exposure(
                history.devices[0],
                int(times[start]),
                int(times[end - 1]) + interval_ms,
                float(heights[peak].max()),
                np.array([to_value(role, level) for role, level in levels]),
                onset_seen=not after_gap[start : peak + 1].any(),
            )
        )
    sample = np.union1d(_thinned(exposed, sample_rows), _thinned(~exposed, sample_rows))
    days = float(times[-1] - times[0]) / DAY_MS
    return Study(
        history.devices[0],
        tuple(signals),
        own_roles,
        interval_ms,
        int(times[-1]),
        np.array([each.noise for each in baselines]),
        [_drift(role, each, days) for role, each in zip(own_roles, baselines, strict=True)],
        exposures,
        float(exposed.mean()),
        times[sample],
        heights[sample].max(axis=1),
        *_series(times, table, spreads),
    )


def measure(study: Study, exposure: Exposure, detail: Readings) -> Floats | None:
    """An exposure's features by channels, from the readings around it. None if they are unsound."""
    if not set(study.channels) <= set(detail.channels):
        return None
    responses = np.column_stack(
        [
            _bridged(detail.times, response(role, _plausible(detail.values[:, column]), baseline))
            for column, role, baseline in zip(
                map(detail.channels.index, study.channels),
                study.roles,
                exposure.baseline,
                strict=True,
            )
        ]
    )
    complete = np.isfinite(responses).all(axis=1)
    times, responses = detail.times[complete], responses[complete]
    if len(times) < 3:
        return None
    return features((times - times[0]) / 1000, responses, study.noise)


def _plausible(values: Floats) -> Floats:
    """A driver's garbage, such as the largest float, would overflow every sum of squares."""
    return np.where(np.abs(values) < _LARGEST_VALUE, values, np.nan)


def _least_noise(role: Role, signal: Floats) -> float:
    """No sensor is steadier than this, however much its readings have been averaged."""
    if role.logarithmic:
        return _LEAST_RELATIVE_NOISE
    level = abs(np.nanquantile(signal, 0.05))
    return float(max(_LEAST_RELATIVE_NOISE * min(level, abs(np.nanmedian(signal))), 1e-9))


def _drift(role: Role, baseline: Baseline, days: float) -> Drift:
    level = float(to_value(role, baseline.level))
    unit = value_per_level(role, level)
    noise = abs(unit) * baseline.noise
    if baseline.slope_per_day is None:
        return Drift(level, noise, None, None)
    per_day = unit * baseline.slope_per_day
    has_monthly = days >= _LEAST_DAYS_FOR_MONTHLY and level > 10 * noise
    return Drift(level, noise, per_day, 3000 * per_day / level if has_monthly else None)


def _weather(times: Integers, columns: Mapping[str, Floats], roles: Mapping[str, Role]) -> Floats:
    """Temperature and humidity, with gaps filled and wild values clipped."""
    filled = [np.zeros(len(times))]
    for name, values in sorted(columns.items()):
        known = np.isfinite(values)
        if roles[name] in {Role.TEMPERATURE, Role.HUMIDITY} and known.mean() > 0.01:
            low, high = np.quantile(values[known], [0.1, 0.9])
            known &= (values >= low - 2 * (high - low)) & (values <= high + 2 * (high - low))
            filled.append(np.interp(times, times[known], values[known]))
    return np.column_stack(filled)


def _bridged(times: Integers, values: Floats) -> Floats:
    """Fill the gaps that a channel has only because it reports at other moments than the rest."""
    known = np.isfinite(values)
    if known.all() or known.sum() < 2:
        return values
    gaps = np.diff(times[known], prepend=-np.inf, append=np.inf)
    short = gaps <= _GAP_INTERVALS * np.median(gaps[1:-1])
    between = np.interp(times, times[known], values[known])
    return np.where(known | short[np.searchsorted(times[known], times)], between, np.nan)


def _thinned(mask: Mask, most: int) -> Integers:
    rows = np.flatnonzero(mask)
    return rows[:: max(1, -(-len(rows) // most))]


def _series(times: Integers, table: Floats, spreads: Floats) -> tuple[Integers, Floats]:
    centred = np.nan_to_num((table - np.nanmedian(table, axis=0)) / spreads)
    signal = np.arcsinh(centred / EXPOSED_ABOVE).mean(axis=1)
    starts = np.arange(0, len(times), -(-len(times) // _SERIES_ROWS))
    return times[starts], np.add.reduceat(signal, starts) / np.diff(starts, append=len(times))
