"""Sensing elements, and the kinds of device that are built from them.

Exponents, time constants and the sensitivity to each element's own gas are datasheet fits (the
GADEN simulator's for TGS parts, MQSensorsLib's for MQ parts). Other sensitivities are assumptions.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from firedamp.simulator.air import Air
from firedamp.simulator.events import DAY, HOUR, YEAR, Gas
from firedamp.simulator.noise import Floats, Integers, Noise

_ETHANOL_PPM_WHILE_COOKING = 3.0
_ETHANOL_PPM_FROM_PEOPLE = 0.4
_CO_PPM_FROM_POLLUTION = 0.4


@dataclass(frozen=True)
class Conditions:
    """All that acts on one element, at each reading time."""

    air: Air
    ticks: Integers
    """The readings' serial numbers, which index their noise."""
    seconds: Floats
    load: Floats
    """Leaked gas as the element feels it: ppm times sensitivity, after its lag."""
    shift: Floats
    """Warm-up and scripted ageing, in the logarithm of resistance."""
    ageing: float
    """Scales natural ageing."""


@dataclass(frozen=True)
class MetalOxide:
    """Rs = Rair * (1 + C / C0) ** -alpha, read through a voltage divider and a converter."""

    channel: str
    alpha: float
    sensitivity: Mapping[Gas, float]
    """1 / C0 for each gas, with C0 in ppm."""
    rise_s: float = 3.4
    decay_s: float = 6.4
    output: Literal["ohm", "mv", "concentration"] = "ohm"
    clean_air: float = 0.0
    """What a `concentration` output reads in clean air, as the bare power law never reaches 0."""
    bits: int = 14

    def _report(self, level: Floats, clean_ohm: float) -> Floats:
        """Convert the divider's output, as a share of the supply. It reads 0.2 in clean air."""
        relative = (1 - level) / level / 4
        if self.output == "concentration":
            return np.round(self.clean_air * relative ** (-1 / self.alpha), 2)
        return np.round(5000 * level, 1) if self.output == "mv" else np.round(clean_ohm * relative)

    def _quantise(self, level: Floats) -> Floats:
        steps = 2**self.bits
        result: Floats = np.clip(np.round(level * steps), 0.01 * steps, 0.9 * steps) / steps
        return result

    def _clean_ohm(self, part: Noise) -> float:
        return float(30_000 * 3 ** (part / "ohm").between(-1, 1))

    def saturated(self, part: Noise) -> float:
        return float(self._report(self._quantise(np.ones(1)), self._clean_ohm(part))[0])

    def range(self, part: Noise) -> tuple[float, float]:
        low, high = sorted(self._report(self._quantise(np.arange(2.0)), self._clean_ohm(part)))
        return float(low), float(high)

    def read(self, part: Noise, at: Conditions) -> Floats:
        years = at.ageing * at.seconds / YEAR
        gain = (part / "gain").between(0.8, 1.25) * np.exp(-(part / "loss").between(0, 0.2) * years)
        fumes = (
            _ETHANOL_PPM_WHILE_COOKING * at.air.cooking + _ETHANOL_PPM_FROM_PEOPLE * at.air.people
        )
        load = gain * (at.load + fumes * self.sensitivity["ethanol"] + _pollution(self, at))
        # Together about -1.3% per degree and -0.18% per point of relative humidity, near 20 °C.
        climate = -0.009 * (part / "heat").between(0.7, 1.3) * (at.air.temperature - 20)
        climate -= 0.07 * (part / "damp").between(0.7, 1.3) * np.log(at.air.water / 7)
        log_resistance = (
            (part / "offset").between(-0.1, 0.1)
            - self.alpha * np.log1p(load)
            + climate
            + at.shift
            + at.ageing * self._ageing(part, at.seconds)
            + 0.002 * (part / "noise").heavy_tailed(at.ticks)
        )
        level = self._quantise(1 / (1 + 4 * np.exp(log_resistance)))
        return self._report(level, self._clean_ohm(part))

    def _ageing(self, part: Noise, seconds: Floats) -> Floats:
        """1% to 30% a year in either direction, and a walk that is wider on longer scales."""
        yearly = np.copysign(
            0.01 * 30 ** (part / "rate").between(0, 1), (part / "way").between(-1, 1)
        )
        drift: Floats = yearly * seconds / YEAR
        for period_s, size in ((HOUR, 0.0007), (DAY, 0.002), (10 * DAY, 0.005)):
            drift += size * (part / period_s).wander(seconds, period_s)
        return drift


@dataclass(frozen=True)
class Linear:
    """An electrochemical cell or an infrared bench, in ppm."""

    channel: str
    sensitivity: Mapping[Gas, float]
    full_scale: float
    noise: float
    decimals: int
    clean_air: float = 0.0
    per_degree: float = 0.0
    from_people: float = 0.0
    from_cooking: float = 0.0
    rise_s: float = 6.0
    decay_s: float = 6.0

    def saturated(self, part: Noise) -> float:
        return self.full_scale

    def range(self, part: Noise) -> tuple[float, float]:
        return -0.01 * self.full_scale, self.full_scale

    def read(self, part: Noise, at: Conditions) -> Floats:
        years = at.ageing * at.seconds / YEAR
        gain = (part / "gain").between(0.95, 1.05) * np.exp(
            -(part / "loss").between(0, 0.1) * years
        )
        gain *= 1 + self.per_degree * (at.air.temperature - 20)
        ppm = at.load + self.from_people * at.air.people + self.from_cooking * at.air.cooking
        ppm += _pollution(self, at)
        zero = self.clean_air + self.noise * (part / "zero").between(-2, 2) * (1 + years)
        value: Floats = zero + gain * ppm + self.noise * (part / "noise").heavy_tailed(at.ticks)
        return value.clip(*self.range(part)).round(self.decimals)


Element: TypeAlias = MetalOxide | Linear


def _pollution(element: Element, at: Conditions) -> Floats:
    """The carbon monoxide of traffic and heating, as the element feels it."""
    return _CO_PPM_FROM_POLLUTION * element.sensitivity.get("co", 0.0) * at.air.pollution


@dataclass(frozen=True)
class Model:
    """A kind of device. Each also reports `temperature` and `humidity`."""

    name: str
    elements: tuple[Element, ...]


def _oxide(channel: str, alpha: float, c0_ppm: tuple[float, ...], *lag_s: float) -> MetalOxide:
    gases: tuple[Gas, ...] = "methane", "propane", "hydrogen", "ethanol", "acetone", "ammonia", "co"
    sensitivity = {gas: 1 / c0 for gas, c0 in zip(gases, c0_ppm, strict=True)}
    rise_s, decay_s = lag_s or (8.0, 20.0)
    return MetalOxide(channel, alpha, sensitivity, rise_s, decay_s)


# C0 in ppm for:                       methane, propane, hydrogen, ethanol, acetone, ammonia, co
_TGS2611 = _oxide("tgs2611_ohm", 0.43, (31, 90, 60, 400, 600, 3000, 2000), 3.4, 6.4)
_TGS2612 = _oxide("tgs2612_ohm", 0.59, (30, 22, 400, 900, 1200, 5000, 5000), 3.4, 6.4)
_TGS2620 = _oxide("tgs2620_ohm", 0.72, (400, 40, 9, 4.5, 7, 150, 25), 3.0, 15.7)
_TGS2600 = _oxide("tgs2600_ohm", 0.35, (300, 4, 0.33, 0.8, 2.5, 40, 3), 4.8, 18.8)
_MQ2 = _oxide("mq2_ohm", 0.45, (20, 3.6, 6, 30, 12, 300, 90))
_MQ4 = _oxide("mq4_ohm", 0.36, (16, 35, 150, 500, 350, 2500, 1500))
_MQ7 = _oxide("mq7_ohm", 0.66, (900, 400, 0.5, 60, 200, 500, 0.65))
_MQ135 = _oxide("mq135_ohm", 0.40, (800, 200, 60, 6, 2, 4.4, 40))
_VOC = _oxide("tvoc_ppb", 0.6, (2000, 60, 3, 0.3, 0.3, 15, 20), 5.0, 18.0)
_CH4_PPM = replace(_TGS2611, channel="ch4_ppm", output="concentration", clean_air=31)

METHANE = Model("tgs2611", (_CH4_PPM,))
RESISTANCE = Model("tgs2611-raw", (_TGS2611,))
COARSE = Model("mq4-10-bit", (replace(_MQ4, channel="mq4_mv", output="mv", bits=10),))
ARRAY = Model("array-8", (_TGS2611, _TGS2612, _TGS2620, _TGS2600, _MQ2, _MQ4, _MQ7, _MQ135))
CARBON_MONOXIDE = Model(
    "co-cell",
    (
        Linear(
            "co_ppm", {"co": 1, "hydrogen": 0.1}, 1000, 0.05, 2, per_degree=0.007, from_cooking=2
        ),
    ),
)
KITCHEN = Model(
    "kitchen",
    (
        Linear("co2_ppm", {}, 40_000, 8, 0, clean_air=430, from_people=700, from_cooking=500),
        replace(_VOC, output="concentration", clean_air=60),
        _CH4_PPM,
    ),
)
