"""Reads from the store all that a period's report is made of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firedamp.domain.inventory import Inventory
from firedamp.domain.points import Point
from firedamp.domain.time import ALL_TIME, Span
from firedamp.store.base import Store
from firedamp.store.documents import document_in, documents_in
from firedamp.store.incidents import read_incidents
from firedamp.store.upkeep import upkeep_in
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.commands import Command
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import Maintenance

_MOST_STEPS = 10_000
_FINEST_STEP_MS = 10_000


class Deed(NamedTuple):
    """A command that was carried out."""

    time_ms: int
    device: DeviceKey
    command: Command
    upkeep: Maintenance | None


@dataclass(frozen=True)
class PeriodHistory:
    span: Span
    inventory: Inventory
    incidents: list[IncidentRecord]
    events: list[AlarmEvent]
    """The events from the period's start until now, since an alarm may be answered later."""
    earlier_faults: list[AlarmEvent]
    """Each device's last fault event before the period."""
    deeds: list[Deed]
    """All commands ever, since a device may have left service long before the period, and upkeep
    may be entered long after."""
    step_ms: int
    heard: dict[DeviceKey, NDArray[np.int64]]
    """For each device that the report covers, the starts of the steps that hold a reading."""


def read_history(
    store: Store, inventory: Inventory, span: Span, sites: Sequence[str]
) -> PeriodHistory:
    def points(measurement: str, within: Span, **tags: str) -> list[Point]:
        found = store.read_points(measurement, within, tags)
        return [point for point in found if not sites or point.tags.get("site") in sites]

    before = points("alarm_event", ALL_TIME._replace(end_ms=span.start_ms), kind=Kind.FAULT.value)
    last_before = {_device_of(point): point for point in before}
    earlier_faults = list(documents_in(last_before.values(), AlarmEvent))
    since = points("alarm_event", ALL_TIME._replace(start_ms=span.start_ms))
    events = list(documents_in(since, AlarmEvent))
    deeds = [
        Deed(point.time_ms, _device_of(point), command, upkeep_in(point))
        for point in points("command", ALL_TIME)
        if point.fields.get("ok") and (command := document_in(point, Command))
    ]

    # A device that sent nothing counts if it was expected to: it is listed, or was in fault.
    stored = set(store.devices())
    namesakes = {profile.key for profile in map(inventory.device, stored) if profile} - stored
    expected = (inventory.devices.keys() - namesakes) | set(filter(inventory.device, stored))
    expected |= {event.key for event in earlier_faults if event.active}
    expected |= {event.key for event in events if event.time < span.end_ms}
    steps = math.ceil((span.end_ms - span.start_ms) / (_MOST_STEPS * _FINEST_STEP_MS))
    step_ms, heard = steps * _FINEST_STEP_MS, {}
    for key in sorted({*inventory.devices, *stored}):
        if not sites or key.site in sites:
            starts = store.steps_with_readings(key, span, step_ms)
            if len(starts) or key in expected:
                heard[key] = starts
    incidents = read_incidents(store, span, sites)
    return PeriodHistory(span, inventory, incidents, events, earlier_faults, deeds, step_ms, heard)


def _device_of(point: Point) -> DeviceKey:
    return DeviceKey(point.tags["site"], point.tags["device"])
