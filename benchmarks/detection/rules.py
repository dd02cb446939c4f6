"""Each of the detector's special rules, a tuning that switches it off, and a figure for it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.detection import data, recordings
from benchmarks.detection.air import Air, mean_of
from firedamp.detection.tuning import Tuning
from firedamp.domain.readings import Readings
from firedamp_schemas.times import HOUR_MS

_NEVER = 1e18


class Figure(NamedTuple):
    name: str
    measure: Callable[[Tuning], float]


class Rule(NamedTuple):
    name: str
    switched_off: Tuning
    figure: Figure


def _quiet(name: str, part: str, airs: Callable[[], Iterable[Air]]) -> Figure:
    def measure(tuning: Tuning) -> float:
        scores = [air.quiet(recordings.detect([air.readings], tuning=tuning)) for air in airs()]
        return mean_of(scores)[part]

    return Figure(name, measure)


def _release(name: str, recording: str, part: str, alter: Callable[[Readings], Readings]) -> Figure:
    def measure(tuning: Tuning) -> float:
        readings, truth = data.release(recording)
        found = getattr(recordings.score_recording(alter(readings), truth, tuning=tuning), part)
        return math.nan if found is None else float(found)

    return Figure(name, measure)


def _metec(part: str, alteration: str) -> Figure:
    return _release(
        f"metec {alteration}: {part}", "metec", part, recordings.ALTERATIONS[alteration]
    )


def _with_spikes(readings: Readings) -> Readings:
    """One reading in a hundred is tripled, as by a loose wire."""
    is_spike = np.random.default_rng(0).random((len(readings), 1)) < 0.01
    return replace(readings, values=readings.values * np.where(is_spike, 3, 1))


def _without_unit(readings: Readings) -> Readings:
    return replace(readings, channels=tuple(n.removesuffix("_ppb") for n in readings.channels))


def _begun_in_gas(readings: Readings) -> Readings:
    """The last hour, which is gas, comes before the first one too."""
    times = readings.times
    last = np.flatnonzero(times > times[-1] - HOUR_MS)
    moved = times[last] - (times[-1] - times[0]) - (times[1] - times[0])
    return replace(readings[np.r_[last, np.arange(len(times))]], times=np.r_[moved, times])


def _stuck_in_gas(readings: Readings) -> Readings:
    """For the last two hours, the sensor repeats its last reading of clean air."""
    times, values = readings.times, readings.values.copy()
    release_ms = 1000 * data.release("figaro")[1].releases[0][0]
    values[times > times[-1] - 2 * HOUR_MS] = values[times < release_ms - HOUR_MS][-1]
    return replace(readings, values=values)


def _all() -> Iterable[Air]:
    return data.airs().values()


_NUISANCE = _quiet("nuisance", "nuisance", _all)
_IN_LEAK = _quiet("share of time in a leak alarm", "in leak", _all)
_SPIKY = _quiet(
    "mq5 with spikes: nuisance", "nuisance", lambda: [data.airs()["mq5"].altered(_with_spikes)]
)
_UNITLESS = _quiet(
    "robod with no unit: nuisance",
    "nuisance",
    lambda: [data.airs()["robod"].altered(_without_unit)],
)
_BUBBLES = _release(
    "ch4-bubbles: median_delay_s", "ch4-bubbles", "median_delay_s", lambda same: same
)
_IN_GAS = _release("figaro begun in gas: median_delay_s", "figaro", "median_delay_s", _begun_in_gas)
_STUCK = _release("figaro stuck in gas: covered", "figaro", "covered", _stuck_in_gas)

RULES = (
    Rule("Wait for a new sensor to settle", Tuning(longest_settling=0), _BUBBLES),
    Rule("Wait for a heater after a gap", Tuning(longest_rewarming=0), _NUISANCE),
    Rule("Set a stuck value aside", Tuning(stuck_holds=_NEVER), _STUCK),
    Rule("Let weather excuse a rise", Tuning(weather_prior=_NEVER), _NUISANCE),
    Rule("Relearn after a start in gas", Tuning(calm_share=0, sunk_share=_NEVER), _IN_GAS),
    Rule(
        "Doubt a rise small beside the signal", Tuning(sudden_share=0, gradual_share=0), _NUISANCE
    ),
    Rule(
        "Disregard an offset",
        Tuning(offset_envelopes=_NEVER),
        _metec("median_delay_s", "offset by 1,000"),
    ),
    Rule("Allow more in the first day", Tuning(first_day=1), _NUISANCE),
    Rule("Allow more in restless air", Tuning(restless_width=0), _NUISANCE),
    Rule(
        "Allow for unproven noise",
        Tuning(flat_share=0, flat_units=0),
        _metec("quiet_in_alarm", "held between plumes"),
    ),
    Rule("Least rises of CO2 and VOC", Tuning(co2_least_ppm=0, voc_least_ppm=0), _NUISANCE),
    Rule("Least ratio for air quality", Tuning(air_quality_least=0), _UNITLESS),
    Rule(
        "Believe one high reading",
        Tuning(lone_thresholds=_NEVER),
        _metec("covered", "every fifth reading"),
    ),
    Rule("Ask three readings of a spiky channel", Tuning(common_spikes=_NEVER), _SPIKY),
    Rule("Hand a mild alarm over as a fault", Tuning(doubt_after=_NEVER), _IN_LEAK),
)
