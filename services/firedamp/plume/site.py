"""One site's wind and gases, taken from readings to estimates."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from statistics import median
from typing import NamedTuple

import numpy as np

from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.domain.text import plain_spelling
from firedamp.plume import vane
from firedamp.plume.arrays import Floats
from firedamp.plume.background import Background
from firedamp.plume.coverage import Coverage
from firedamp.plume.dispersion import NEUTRAL_SPREAD, air_mol_m3, wind_profile
from firedamp.plume.emission import Emission, emission_of
from firedamp.plume.history import Air, MinuteLog
from firedamp.plume.layout import Layout
from firedamp.plume.minutes import Minute, Minutes
from firedamp.plume.reassessment import Reassessment
from firedamp.plume.releases import Release, Releases
from firedamp.plume.series import Series
from firedamp.plume.wind import Wind
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import MINUTE_MS

_REASSESS_MINUTES = 5
_COVERAGE_MINUTES = 30
_MOST_GASES = 8
_USUAL_MAST_M = 3.0


class WindFault(NamedTuple):
    site: str
    device: str
    """Empty where no device of the site sends the wind."""
    summary: str | None
    """None once it is over."""
    time_ms: int


@dataclass(slots=True)
class GasMemory:
    molar_mass: float | None
    background: Background
    releases: Releases
    coverage: Coverage = field(default_factory=Coverage)


@dataclass(slots=True)
class PlumeMemory:
    layout: str
    """The fingerprint of the layout that all this holds for."""
    series: list[tuple[str, str]] = field(default_factory=list)
    minutes: Minutes = field(default_factory=Minutes)
    wind: Wind = field(default_factory=Wind)
    gases: dict[str, GasMemory] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    last_minute: int = -1


class SiteWatch:
    def __init__(self, layout: Layout, inventory: Inventory, methane_lel_percent: float) -> None:
        self.layout = layout
        self._height_m = float(np.median(layout.device_points[:, 2]))
        self._series = Series(layout, inventory, methane_lel_percent)
        self.memory = PlumeMemory(layout.fingerprint, self._series.listed)

    @property
    def devices(self) -> list[str]:
        """The placed devices, as they spell their own names."""
        return self._series.devices

    def restore(self, memory: PlumeMemory) -> None:
        """What was learned holds only while nothing has moved. Faults stand either way."""
        if memory.layout == self.layout.fingerprint:
            self.memory = memory
            self._series.restore(memory.series)
        self.memory.faults = memory.faults

    def observe(
        self, readings: Readings, is_set_aside: Callable[[DeviceKey], bool]
    ) -> Iterator[Emission | WindFault]:
        """Each release is reported when it is found, every 5 minutes, and when it has ended.

        The same readings give the same estimates, wherever batches are cut.
        """
        numbers, values = self._series.of(readings)
        paused = np.array([is_set_aside(key) for key in readings.devices])
        rows = np.flatnonzero(~np.isnan(values).all(axis=1) & ~paused[readings.device_index])
        names = [readings.devices[index].device for index in readings.device_index[rows].tolist()]
        for minute in self.memory.minutes.take(
            names, readings.times[rows], numbers[rows], values[rows], len(self._series.listed)
        ):
            yield from self._take(minute)

    def finish(self) -> Iterator[Emission | WindFault]:
        minutes = self.memory.minutes
        time_ms = (minutes.clock.front + 1) * MINUTE_MS
        for minute in minutes.close(minutes.clock.front + 1, time_ms, len(self._series.listed)):
            yield from self._take(minute)
        yield from self._end_all(time_ms)

    def forget(self, device: str) -> None:
        """Stop expecting the wind from a device that has been removed."""
        memory = self.memory
        for known in (memory.wind.vanes, memory.wind.anemometers, memory.faults):
            known.pop(device, None)
        memory.minutes.drop(np.array([owner == device for owner, _ in self._series.listed]))

    def under_way(self) -> list[str]:
        """The ids of the releases that have not ended."""
        return [each.id for each in self._open(0)]

    def start_afresh(self, time_ms: int) -> list[Emission]:
        """Forget what was learned, and end each release as it was last seen."""
        ended = [replace(each, end_ms=each.seen_ms) for each in self._open(time_ms)]
        self.memory.gases = {}
        return ended

    def _open(self, time_ms: int) -> Iterator[Emission]:
        for gas, memory in self.memory.gases.items():
            told = [release for release in memory.releases.under_way if release.told]
            yield from self._emissions(gas, told, time_ms)

    def _end_all(self, time_ms: int) -> Iterator[Emission]:
        for gas, memory in self.memory.gases.items():
            ended = Reassessment(memory.releases, self.layout, self.memory.last_minute + 1).finish()
            yield from self._emissions(gas, ended, time_ms)

    def _take(self, minute: Minute) -> Iterator[Emission | WindFault]:
        memory = self.memory
        if minute.number <= memory.last_minute:  # The site's clocks have been set back.
            yield from self._end_all(minute.closed_ms)
            memory.gases, memory.wind = {}, Wind()
        air = self._air(minute)
        yield from self._faults(minute)
        urgent = set()
        for gas, series in self._series.roles.gases.items():
            values = minute.means[series.numbers[0]]
            for others in series.numbers[1:]:
                values = np.where(np.isnan(values), minute.means[others], values)
            if gas not in memory.gases:
                if np.isnan(values).all() or len(memory.gases) >= _MOST_GASES:
                    continue
                memory.gases[gas] = GasMemory(
                    series.molar_mass,
                    Background.of(len(values)),
                    Releases(MinuteLog.of(len(values))),
                )
            learned = memory.gases[gas]
            excess, threshold = learned.background.take(values)
            learned.releases.history.append(minute.number, air, excess, threshold)
            if (excess > 2 * threshold).any() and not learned.releases.under_way:
                urgent.add(gas)
        now, before = minute.number + 1, memory.last_minute + 1
        memory.last_minute = minute.number
        for gas, learned in memory.gases.items():
            # Without wind no release begins, but one under way is followed as if through a calm.
            watched = memory.wind.latest or learned.releases.under_way
            if watched and (
                gas in urgent or now // _REASSESS_MINUTES != before // _REASSESS_MINUTES
            ):
                reported = Reassessment(learned.releases, self.layout, now).run()
                yield from self._emissions(gas, reported, minute.closed_ms)
            if now // _COVERAGE_MINUTES != before // _COVERAGE_MINUTES:
                self._count_coverage(learned, now)

    def _air(self, minute: Minute) -> Air:
        roles, means = self._series.roles, minute.means
        heights_m = self.layout.heights_m
        speeds = {
            device: float(means[number])
            * wind_profile(heights_m.get(plain_spelling(device), _USUAL_MAST_M), self._height_m)
            for device, number in roles.speeds.items()
            if not math.isnan(means[number])
        }
        directions = {
            device: math.atan2(means[number], means[number + 1])
            for device, number in roles.directions.items()
            if not math.isnan(means[number])
        }
        wind = self.memory.wind.take(minute.number, speeds, directions)
        pascals, celsius = _median(means, roles.pressures), _median(means, roles.temperatures)
        mol_m3 = air_mol_m3(pascals, celsius, self.layout.altitude_m)
        return Air(*(wind or (0.0, 0.0, NEUTRAL_SPREAD)), mol_m3)

    def _faults(self, minute: Minute) -> Iterator[WindFault]:
        wind, before = self.memory.wind, self.memory.faults
        faults = self.memory.faults = wind.problems(minute.number)
        never_heard = not (wind.vanes or wind.anemometers)
        if self.layout.sources and never_heard and wind.is_overdue(minute.number):
            faults[""] = "No device of this site sends the wind"
        for device in sorted(before.keys() | faults.keys()):
            if (problem := faults.get(device)) != before.get(device):
                summary = problem and f"{problem}, so it cannot help to locate a leak"
                yield WindFault(self.layout.site, device, summary, minute.closed_ms)

    def _count_coverage(self, gas: GasMemory, now: int) -> None:
        if gas.molar_mass and self.layout.sources:
            error = vane.vane_error(gas.releases.vane_evidence)
            since = gas.coverage.counted_until
            window = gas.releases.history.window(self.layout.device_points, since, now, error)
            gas.coverage.count(window, self.layout.source_points, gas.molar_mass, now)

    def _emissions(self, gas: str, releases: list[Release], time_ms: int) -> Iterator[Emission]:
        molar_mass = self.memory.gases[gas].molar_mass
        return (
            emission_of(each, self.layout, self.devices, gas, molar_mass, time_ms)
            for each in releases
        )


def _median(means: Floats, numbers: list[int]) -> float | None:
    known = [value for value in means[numbers].tolist() if not math.isnan(value)]
    return median(known) if known else None
