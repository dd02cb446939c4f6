"""Hands the plume tracker's estimates to the incident book, in their place among the alarms.

An estimate counts after every alarm of its own moment and before any later one. So incidents do
not depend on which batch a reading came in.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import TypeAdapter

from firedamp.alarms import snapshot
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.domain.setpoints import describe
from firedamp.domain.text import plain_spelling
from firedamp.plume.emission import Emission
from firedamp.plume.layout import Layout, layouts
from firedamp.plume.plan import plan_of
from firedamp.plume.site import PlumeMemory, SiteWatch, WindFault
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.incidents import Sighting
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.plans import SitePlan
from firedamp_schemas.times import MINUTE_MS

log = logging.getLogger(__name__)

SAVED_AS = "_plume"
_ALARM_LAG_MS = 5 * MINUTE_MS


@dataclass(slots=True)
class _Saved:
    site: PlumeMemory
    waiting: list[Emission] = field(default_factory=list)
    alarms: dict[str, AlarmEvent] = field(default_factory=dict)


_FORM = snapshot.Form(TypeAdapter(_Saved))


class Estimates:
    def __init__(self, inventory: Inventory, methane_lel_percent: float) -> None:
        self._inventory, self._methane_lel_percent = inventory, methane_lel_percent
        self._layouts = {plain_spelling(site): each for site, each in layouts(inventory).items()}
        self.sites: dict[str, SiteWatch] = {}
        """The sites with positions that have reported, under the names that their readings use."""
        self._waiting: defaultdict[str, list[Emission]] = defaultdict(list)
        self._alarms: defaultdict[str, dict[str, AlarmEvent]] = defaultdict(dict)
        """The latest event of each placed device's leak alarm."""
        self._newest_ms: dict[str, int] = {}

    def observe(
        self, readings: Readings, is_set_aside: Callable[[DeviceKey], bool]
    ) -> list[WindFault]:
        faults: list[WindFault] = []
        self._newest_ms = {}
        for site in sorted({key.site for key in readings.devices}) if self._layouts else ():
            if not self._watch(site):
                continue
            is_ours = np.array([key.site == site for key in readings.devices])
            if not len(ours := readings[is_ours[readings.device_index]]):
                continue
            self._newest_ms[site] = int(ours.times.max())
            try:
                for found in self.sites[site].observe(ours, is_set_aside):
                    if isinstance(found, Emission):
                        self._waiting[site].append(found)
                    else:
                        faults.append(found)
            except Exception:  # The alarms of these readings must go out whatever happens here.
                log.exception("locating leaks at %s failed, and starts afresh", site)
                self._waiting[site] += self.sites[site].start_afresh(self._newest_ms[site])
        return faults

    def _watch(self, site: str) -> SiteWatch | None:
        if site not in self.sites and (layout := self._layouts.get(plain_spelling(site))):
            self.sites[site] = self._new_watch(replace(layout, site=site))
        return self.sites.get(site)

    def _new_watch(self, layout: Layout) -> SiteWatch:
        return SiteWatch(layout, self._inventory, self._methane_lel_percent)

    def before(self, event: AlarmEvent) -> list[Emission]:
        return self._take(event.site, event.time) if event.site in self.sites else []

    def after_batch(self) -> list[Emission]:
        return [
            each for site, time_ms in self._newest_ms.items() for each in self._take(site, time_ms)
        ]

    def finish(self) -> list[Emission]:
        """The last estimate of every release, at the end of a recording."""
        return [
            each
            for site, watch in self.sites.items()
            for each in (*self._waiting.pop(site, ()), *watch.finish())
            if isinstance(each, Emission)
        ]

    def _take(self, site: str, before_ms: int) -> list[Emission]:
        waiting = self._waiting[site]
        due = max((at for at, each in enumerate(waiting, 1) if each.time_ms < before_ms), default=0)
        self._waiting[site] = waiting[due:]
        return waiting[:due]

    def forget(self, key: DeviceKey) -> None:
        if watch := self.sites.get(key.site):
            watch.forget(key.device)

    def is_placed(self, key: DeviceKey) -> bool:
        profile = self._inventory.device(key) if key.site in self.sites else None
        return profile is not None and profile.latitude is not None

    def remember(self, event: AlarmEvent) -> None:
        if self.is_placed(event.key):
            self._alarms[event.site][event.device] = event

    def alarms_of(self, emission: Emission) -> list[AlarmEvent]:
        """The leak alarms that stood while this release reached their devices, oldest first."""
        alarms = self._alarms[emission.site]
        reached = (alarms[device] for device in emission.devices if device in alarms)
        during = [
            event
            for event in reached
            if is_of_gas(event, emission)
            and (event.active or event.time > emission.start_ms)
            and (event.raised_at or 0) < emission.seen_ms + _ALARM_LAG_MS
        ]
        return sorted(during, key=lambda event: (event.raised_at or 0, event.device))

    def peak_of(self, emission: Emission, sighting: Sighting) -> float | None:
        """How far this release alone has raised a device's channel, in the channel's own unit."""
        peak = dict(zip(emission.devices, emission.peaks, strict=False)).get(sighting.device)
        if not (peak and sighting.channel):
            return None
        key = DeviceKey(emission.site, sighting.device)
        profile = self._inventory.channel(key, sighting.channel)
        description = describe(sighting.channel, profile, self._methane_lel_percent)
        is_its_gas = emission.gas in {description.gas, sighting.channel}
        return peak / (description.ppm_per_unit or 1.0) if is_its_gas else None

    def plans(self) -> list[SitePlan]:
        """Each site's plan.

        A site that has not reported has one too, for setting up and for imported history.
        """
        heard = set(map(plain_spelling, self.sites))
        unheard = (each for spelling, each in self._layouts.items() if spelling not in heard)
        return [plan_of(watch) for watch in (*self.sites.values(), *map(self._new_watch, unheard))]

    def is_followed(self, emission: Emission) -> bool:
        """Whether a release is still followed. It is lost if its sensors' positions change."""
        site = emission.site
        waiting = (each.id for each in self._waiting[site])
        return site in self.sites and emission.id in {*waiting, *self.sites[site].under_way()}

    def snapshot(self) -> Iterator[tuple[str, bytes]]:
        for site, watch in self.sites.items():
            saved = _Saved(watch.memory, self._waiting[site], self._alarms[site])
            yield f"{site}/{SAVED_AS}", snapshot.pack(_FORM, saved)

    def restore(self, key: str, record: bytes) -> None:
        if watch := self._watch(site := key.partition("/")[0]):
            saved, _ = snapshot.unpack(_FORM, key, record)
            watch.restore(saved.site)
            self._waiting[site], self._alarms[site] = saved.waiting, saved.alarms


def is_of_gas(event: AlarmEvent, emission: Emission) -> bool:
    """Whether an alarm is about this release's gas.

    A cleared alarm may no longer name any gas, and then counts.
    """
    names = {name for cause in event.causes for name in (cause.gas, cause.channel)}
    return not names or emission.gas in names
