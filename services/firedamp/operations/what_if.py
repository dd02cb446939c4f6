"""The work behind `firedamp what-if`: stored history, judged under two sets of settings."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from firedamp.alarms.panel import AlarmPanel
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.domain.time import ALL_TIME, Span
from firedamp.settings import Settings
from firedamp.store.base import Store
from firedamp_schemas.alarms import AlarmEvent, Change
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS

_LEAD_IN_MS = 14 * DAY_MS
"""Baselines and habits are learned from this much before the period, as they were at the time."""


class Alarm(NamedTuple):
    raised: AlarmEvent
    cleared_ms: float


@dataclass
class Difference:
    gained: list[Alarm] = field(default_factory=list)
    lost: list[Alarm] = field(default_factory=list)
    kept: int = 0
    readings: int = 0


def compare(
    store: Store,
    keys: Sequence[DeviceKey],
    span: Span,
    settings: tuple[Settings, Settings],
    advance: Callable[[int], None],
) -> Difference:
    """Replay under the present and the proposed settings. `advance` is told of devices done."""
    inventories = [each.load_inventory() for each in settings]
    difference = Difference()
    with_lead_in = Span(max(span.start_ms - _LEAD_IN_MS, ALL_TIME.start_ms), span.end_ms)
    for zone in _sharing_air(keys, inventories):
        before, after = (
            AlarmPanel(each.detection, _only(inventory, zone), recorded=True)
            for each, inventory in zip(settings, inventories, strict=True)
        )
        present: dict[str, Alarm] = {}
        proposed: dict[str, Alarm] = {}
        for batch in _in_time_order([store.read_readings(key, with_lead_in) for key in zone]):
            difference.readings += int((batch.times >= span.start_ms).sum())
            _follow(present, before.observe(batch))
            _follow(proposed, after.observe(batch))
        had, would_have = (
            [alarm for alarm in alarms.values() if alarm.cleared_ms >= span.start_ms]
            for alarms in (present, proposed)
        )
        lost = _unmatched(had, proposed.values())
        difference.gained += _unmatched(would_have, present.values())
        difference.lost += lost
        difference.kept += len(had) - len(lost)
        advance(len(zone))
    return difference


def _sharing_air(keys: Sequence[DeviceKey], inventories: list[Inventory]) -> list[list[DeviceKey]]:
    """A zone's devices are judged together, and any other device alone."""
    zones: dict[object, list[DeviceKey]] = defaultdict(list)
    for key in keys:
        profiles = (inventory.device(key) for inventory in inventories)
        zone = next((profile.zone for profile in profiles if profile and profile.zone), None)
        zones[(key.site, "zone", zone) if zone else key].append(key)
    return list(zones.values())


def _only(inventory: Inventory, keys: Sequence[DeviceKey]) -> Inventory:
    profiles = [profile for key in keys if (profile := inventory.device(key))]
    return Inventory(profiles, inventory.channels, zones=inventory.zones)


def _in_time_order(sources: list[Iterator[Readings]]) -> Iterator[Readings]:
    """Merge devices whose own readings are in order, holding one chunk of each at a time."""
    waiting = {source: chunk for source in sources if (chunk := next(source, None))}
    while waiting:
        until = min(chunk.times[-1] for chunk in waiting.values())
        yield _joined([chunk[chunk.times <= until] for chunk in waiting.values()])
        waiting = {
            source: rest
            for source, chunk in waiting.items()
            if (rest := chunk[chunk.times > until] or next(source, None))
        }


def _joined(parts: list[Readings]) -> Readings:
    """Each part is of one device."""
    parts = [part for part in parts if len(part)]
    channels = tuple(dict.fromkeys(name for part in parts for name in part.channels))
    index = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part) for part in parts])
    values = np.full((len(index), len(channels)), np.nan)
    for number, part in enumerate(parts):
        values[np.ix_(index == number, [channels.index(name) for name in part.channels])] = (
            part.values
        )
    keys = tuple(part.devices[part.device_index[0]] for part in parts)
    times = np.concatenate([part.times for part in parts])
    return Readings(keys, channels, index, times, values)[np.argsort(times, kind="stable")]


def _follow(alarms: dict[str, Alarm], events: Iterable[AlarmEvent]) -> None:
    for event in events:
        if event.event is Change.RAISED:
            alarms[event.id] = Alarm(event, math.inf)
        elif event.event is Change.CLEARED and event.id in alarms:
            alarms[event.id] = alarms[event.id]._replace(cleared_ms=event.time)


def _unmatched(alarms: Iterable[Alarm], others: Iterable[Alarm]) -> list[Alarm]:
    """Those that overlap no other alarm of their device and kind."""
    spans = defaultdict(list)
    for other in others:
        spans[other.raised.key, other.raised.kind].append((other.raised.time, other.cleared_ms))
    edges = {name: np.array(each) for name, each in spans.items()}

    def overlaps(alarm: Alarm) -> bool:
        theirs = edges.get((alarm.raised.key, alarm.raised.kind), np.empty((0, 2)))
        return bool(
            ((theirs[:, 0] <= alarm.cleared_ms) & (theirs[:, 1] >= alarm.raised.time)).any()
        )

    return [alarm for alarm in alarms if not overlaps(alarm)]
