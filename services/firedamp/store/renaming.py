"""Moves a device's stored history to a new name."""

from collections.abc import Iterator

import orjson

from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.time import ALL_TIME, Span
from firedamp.store.base import Store
from firedamp.store.late_hours import mark_late_hours
from firedamp_schemas.commands import Action
from firedamp_schemas.names import DeviceKey


def move_history(store: Store, former: DeviceKey, present: DeviceKey, span: Span) -> Iterator[None]:
    """Yield after each short step. It may be cut off at any of them, and begun again.

    Nothing is deleted until two copies in a row have found as much, since late data may arrive.
    """
    copied, before, last = 0, None, []
    while copied != before:
        copied, before = 0, copied
        for batch in store.read_readings(former, span):
            store.write_readings(
                Readings.of_device(present, batch.channels, batch.times, batch.values)
            )
            copied, last = copied + len(batch), [batch[-1:]]
            yield
        for points in store.points_of(former, span):
            store.write_points([_renamed(point, present.device) for point in points])
            copied += len(points)
            yield
    mark_late_hours(store, last)  # Both names may have a summary of that hour.
    store.delete_device(former, span)


def read_new_names(store: Store, site: str, since_ms: int) -> dict[str, str]:
    """For each name of that time that has changed, the one that now has its history.

    The command that renamed a device moves with the rest, so it is always under that name.
    """
    tags = {"site": site, "action": Action.RENAME.value}
    commands = store.read_points("command", ALL_TIME._replace(start_ms=since_ms), tags)
    return {
        str(point.fields["formerly"]): point.tags["device"]
        for point in reversed(commands)
        if "formerly" in point.fields
    }


def _renamed(point: Point, name: str) -> Point:
    fields = dict(point.fields)
    if point.measurement == "alarm_event" and "json" in fields:
        event = orjson.loads(str(fields["json"])) | {"device": name}
        fields["json"] = orjson.dumps(event).decode()
    return point._replace(tags={**point.tags, "device": name}, fields=fields)
