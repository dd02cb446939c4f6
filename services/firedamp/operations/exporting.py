"""The work behind `firedamp export`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from firedamp.domain.errors import FiredampError
from firedamp.domain.readings import Readings
from firedamp.domain.time import Span
from firedamp.files.exporting import write_recording
from firedamp.store.base import Store
from firedamp_schemas.names import DeviceKey


def choose_devices(store: Store, sites: Collection[str], names: Collection[str]) -> list[DeviceKey]:
    """A name is `DEVICE` or `SITE/DEVICE`. With no sites or no names, any will do."""
    keys = [key for key in store.devices() if not sites or key.site in sites]
    if unknown := set(sites) - {key.site for key in keys}:
        raise FiredampError(f"the store has no site {unknown.pop()!r}")
    if unknown := set(names) - {name for key in keys for name in (key.device, str(key))}:
        raise FiredampError(f"the store has no device {unknown.pop()!r}")
    return [key for key in keys if not names or key.device in names or str(key) in names]


def export_readings(
    store: Store, keys: Sequence[DeviceKey], span: Span, file: Path, advance: Callable[[int], None]
) -> int:
    """Return how many readings were written. `advance` is told of each device that is done."""

    def batches() -> Iterator[Readings]:
        for key in keys:
            yield from store.read_readings(key, span)
            advance(1)

    if not (count := write_recording(file, batches())):
        raise FiredampError("the store has no readings in that span, so nothing was written")
    return count
