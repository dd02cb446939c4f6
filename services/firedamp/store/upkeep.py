"""Every calibration, bump test and new baseline, as the store holds them."""

from collections.abc import Sequence

from firedamp.domain.points import Point
from firedamp.store.base import Store
from firedamp.store.documents import document_in
from firedamp.store.versions import upgraded
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import Maintenance


def upkeep_in(command: Point) -> Maintenance | None:
    """The record that a command left. Its outcome is as judged, not as the operator gave it."""
    command = upgraded(command)
    return document_in(command, Maintenance, "record") if "record" in command.fields else None


def read_upkeep(store: Store, device: DeviceKey) -> list[Maintenance]:
    """Oldest first."""
    records = filter(None, map(upkeep_in, store.read_points("command", tags=device._asdict())))
    return sorted(records, key=lambda record: record.time)


def read_all_upkeep(store: Store, sites: Sequence[str]) -> list[tuple[DeviceKey, Maintenance]]:
    """Of these sites, or of all if none is named. Oldest first."""
    found = [
        (DeviceKey(point.tags["site"], point.tags["device"]), record)
        for point in store.read_points("command")
        if (not sites or point.tags["site"] in sites) and (record := upkeep_in(point))
    ]
    return sorted(found, key=lambda pair: pair[1].time)
