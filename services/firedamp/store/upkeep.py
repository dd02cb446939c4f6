"""Every calibration, bump test and new baseline, as the store holds them."""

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
    return list(filter(None, map(upkeep_in, store.read_points("command", tags=device._asdict()))))
