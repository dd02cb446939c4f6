"""One simulated device: from the script and the weather to its rows of readings."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from firedamp.simulator import air
from firedamp.simulator.events import (
    DAY,
    MINUTE,
    Ageing,
    Event,
    Fault,
    Gas,
    Leak,
    Poisoning,
    PowerCut,
)
from firedamp.simulator.noise import Floats, Integers, Noise
from firedamp.simulator.sensors import Conditions, Element, Model

_STEP_S = 4.0
_MEMORY_STEPS = 40
"""An element has forgotten gas that passed this many steps ago."""
_SLUGGISHNESS: dict[Gas, float] = {"hydrogen": 0.7, "ethanol": 1.2, "acetone": 1.1, "ammonia": 1.4}
_IMPOSSIBLE_VALUE = -9999.0


@dataclass(frozen=True)
class Zone:
    """Devices that share their air, on a grid. They are named `<zone>-1`, `<zone>-2` and so on."""

    name: str
    sensors: int
    model: Model
    exposure: float = 1.0
    """How much of the weather gets in: 1 outdoors, about 0.3 in a building, 0 for none."""
    occupied: bool = False
    """People live and cook here."""
    spacing_m: float = 4.0
    pollution: float = 1.0
    """How much of other people's gas the outdoor air carries: 1 in a town, and 0 for none."""


@dataclass(frozen=True)
class SimulatedDevice:
    name: str
    zone: Zone
    position_m: tuple[float, float]
    site_noise: Noise
    start_ms: int
    interval_ms: int
    ageing: float
    events: Sequence[Event]
    """What is scripted for this device, apart from leaks."""
    leaks: Sequence[tuple[Leak, float]]
    """The zone's leaks, each with its distance in metres."""

    @property
    def noise(self) -> Noise:
        return self.site_noise / "device" / self.name

    @property
    def channels(self) -> list[str]:
        return [*(each.channel for each in self.zone.model.elements), "temperature", "humidity"]

    def rows(self, start_ms: int, end_ms: int) -> tuple[Integers, Floats]:
        """The times and values of the readings from `start_ms` up to `end_ms`."""
        first_ms = self.start_ms + int((self.noise / "phase").between(0, self.interval_ms))
        first, last = (max(0, -((first_ms - ms) // self.interval_ms)) for ms in (start_ms, end_ms))
        ticks = np.arange(first, last)
        seconds = (first_ms - self.start_ms + ticks * self.interval_ms) / 1000
        for event in self.events:
            if isinstance(event, PowerCut) or (isinstance(event, Fault) and event.kind == "silent"):
                heard = ~event.active(seconds)
                ticks, seconds = ticks[heard], seconds[heard]
        if not len(ticks):
            return ticks, np.empty((0, len(self.channels)))
        values = self._measure(ticks, seconds)
        for event in self.events:
            if isinstance(event, Fault) and (faulty := event.active(seconds)).any():
                values[faulty, :-2] = self._faulty_values(event, seconds[faulty])
        return first_ms + ticks * self.interval_ms, values

    def _measure(self, ticks: Integers, seconds: Floats) -> Floats:
        around = self._air(seconds)
        shift = self._shift(seconds)
        columns = []
        for element, load in zip(self.zone.model.elements, self._loads(seconds), strict=True):
            conditions = Conditions(around, ticks, seconds, load, shift, self.ageing)
            columns.append(element.read(self.noise / element.channel, conditions))
        temperature = around.temperature + 0.03 * (self.noise / "T").heavy_tailed(ticks)
        humidity = around.humidity + 0.15 * (self.noise / "RH").heavy_tailed(ticks)
        return np.column_stack([*columns, temperature.round(2), humidity.clip(0, 100).round(1)])

    def _air(self, seconds: Floats) -> air.Air:
        epoch_s = self.start_ms / 1000 + seconds
        temperature, humidity = air.weather(
            self.site_noise, self.noise, epoch_s, self.zone.exposure
        )
        let_in = self.zone.exposure * self.zone.pollution
        pollution = let_in * air.pollution(self.site_noise, epoch_s)
        if not self.zone.occupied:
            nobody = np.zeros_like(seconds)
            return air.Air(temperature, humidity, nobody, nobody, pollution)
        room = self.site_noise / "zone" / self.zone.name
        nearness = (self.noise / "stove").between(0.5, 1.2)
        people, cooking = air.people(room, epoch_s), nearness * air.cooking(room, epoch_s)
        damp = np.minimum(humidity + 3 * people + 8 * cooking, 99)
        return air.Air(temperature + 0.7 * people + 1.5 * cooking, damp, people, cooking, pollution)

    def _shift(self, seconds: Floats) -> Floats:
        shift = np.zeros_like(seconds)
        for event in self.events:
            if isinstance(event, Ageing):
                progress = np.clip(event.age(seconds) / max(event.duration_s, 1e-3), 0, 1)
                shift += np.log1p(-event.fraction * progress)
            elif isinstance(event, PowerCut):
                shift += self._warm_up(event, seconds)
        return shift

    def _warm_up(self, cut: PowerCut, seconds: Floats) -> Floats:
        """Resistance starts low, like gas. The heater settles in minutes, the surface in days."""
        powered_s = cut.age(seconds) - cut.duration_s
        since = np.where(powered_s >= 0, powered_s, np.inf)
        cooled = -math.expm1(-cut.duration_s / 20)
        stored = -math.expm1(-cut.duration_s / (7 * DAY))
        heater = np.exp(-since / (self.noise / "heater").between(0.5 * MINUTE, 2 * MINUTE))
        surface = np.exp(-since / (self.noise / "surface").between(DAY, 3 * DAY))
        shift: Floats = -1.2 * cooled * heater - 0.3 * stored * surface
        return shift

    def _loads(self, seconds: Floats) -> Floats:
        """The leaked gas that each element feels: elements by times."""
        elements = self.zone.model.elements
        loads = np.zeros((len(elements), len(seconds)))
        for leak, distance_m in self.leaks:
            age = leak.age(seconds)
            lingers_s = leak.duration_s + air.travel_s(distance_m) + _STEP_S * (_MEMORY_STEPS + 1)
            if (felt := (age >= 0) & (age < lingers_s)).any():
                eddies = self.noise / "eddies" / leak.device / leak.start_s
                plume = partial(air.plume, leak, eddies, distance_m)
                loads[:, felt] += _follow(plume, seconds[felt], elements, leak.gas)
        for event in self.events:
            if isinstance(event, Poisoning):
                loads[:, event.active(seconds)] *= event.remaining
        return loads

    def _faulty_values(self, fault: Fault, seconds: Floats) -> Floats:
        if fault.kind == "frozen":
            onsets = np.round(seconds - fault.age(seconds), 3)
            return self._measure(onsets.astype(np.int64), onsets)[:, :-2]
        if fault.kind == "saturated":
            elements = self.zone.model.elements
            return np.array([each.saturated(self.noise / each.channel) for each in elements])
        return np.array(_IMPOSSIBLE_VALUE)


def _follow(
    ppm_at: Callable[[Floats], Floats], seconds: Floats, elements: Sequence[Element], gas: Gas
) -> Floats:
    """Each element's first-order response, with separate rise and decay: elements by times.

    The gas is held constant within fixed steps, and every reading is worked out from the same
    number of steps before it. No state is carried, so any span can be asked for in any order.
    """
    sluggishness = _SLUGGISHNESS.get(gas, 1.0)
    rise = np.array([[each.rise_s * sluggishness] for each in elements])
    decay = np.array([[each.decay_s * sluggishness] for each in elements])
    sensitivity = np.array([[each.sensitivity.get(gas, 0.0)] for each in elements])

    steps, step_of_reading = np.unique(np.floor(seconds / _STEP_S), return_inverse=True)
    kept_rising, kept_falling = np.exp(-_STEP_S / rise), np.exp(-_STEP_S / decay)
    level = np.tile(ppm_at((steps - _MEMORY_STEPS) * _STEP_S), (len(elements), 1))
    for back in range(_MEMORY_STEPS - 1, 0, -1):
        target = ppm_at((steps - back) * _STEP_S)
        level = target + (level - target) * np.where(target > level, kept_rising, kept_falling)

    level, target = level[:, step_of_reading], ppm_at(steps * _STEP_S)[step_of_reading]
    kept = np.exp(-(seconds % _STEP_S) / np.where(target > level, rise, decay))
    response: Floats = sensitivity * (target + (level - target) * kept)
    return response
