"""Stores all that a store will take of some readings, when it refuses a part."""

from collections import deque
from typing import NamedTuple

import numpy as np

from firedamp.domain.readings import Readings
from firedamp.store.base import Store, StoreRefusedError
from firedamp_schemas.names import DeviceKey

REQUESTS_PER_REFUSAL = 400


class Refusal(NamedTuple):
    readings: Readings
    """Of one device."""
    reason: str


def write_what_is_taken(store: Store, batches: list[Readings]) -> list[Refusal]:
    """A channel that the store objects to is left out, so that the rest of each row is kept."""
    refused: list[Refusal] = []
    while batches:
        try:
            store.write_readings(*batches)
        except StoreRefusedError as error:
            if not any(error.channel in batch.channels for batch in batches):
                return refused + _isolate_rows(store, batches)
            for part in _of_channels(batches, error.channel, wanted=True):
                refused += [Refusal(one, str(error)) for one in part.by_device()]
            batches = _of_channels(batches, error.channel, wanted=False)
        else:
            break
    return refused


def _of_channels(batches: list[Readings], channel: str | None, *, wanted: bool) -> list[Readings]:
    """The batches with only that channel, or with all but it."""
    parts = []
    for batch in batches:
        kept = [place for place, name in enumerate(batch.channels) if (name == channel) == wanted]
        names = tuple(batch.channels[place] for place in kept)
        part = Readings(
            batch.devices, names, batch.device_index, batch.times, batch.values[:, kept]
        )
        parts.append(part[np.flatnonzero(~np.isnan(part.values).all(axis=1))])
    return [part for part in parts if len(part)]


def _isolate_rows(store: Store, batches: list[Readings]) -> list[Refusal]:
    """Halve until the bad rows stand alone, since some versions refuse the good ones too.

    The search is limited, so that a flood of bad rows cannot hold up the rest. What is still
    refused then is set aside whole, which never mixes two devices.
    """
    by_device: dict[DeviceKey, list[Readings]] = {}
    for batch in batches:
        for part in batch.by_device():
            by_device.setdefault(part.devices[0], []).append(part)
    refused = []
    suspects = deque([[part for parts in by_device.values() for part in parts]])
    requests = 0
    while suspects:
        parts = suspects.popleft()
        try:
            requests += 1
            store.write_readings(*parts)
        except StoreRefusedError as error:
            one_device = parts[0].devices == parts[-1].devices
            rows = sum(map(len, parts))
            # Where the store says that it dropped every row, there is no good one to look for.
            may_hold_good = rows > 1 and error.dropped != rows
            if may_hold_good and (requests < REQUESTS_PER_REFUSAL or not one_device):
                suspects.extend(_halves(parts))
            else:
                refused += [Refusal(part, str(error)) for part in parts]
    return refused


def _halves(parts: list[Readings]) -> tuple[list[Readings], list[Readings]]:
    if len(parts) > 1:
        return parts[: len(parts) // 2], parts[len(parts) // 2 :]
    (part,) = parts
    return [part[: len(part) // 2]], [part[len(part) // 2 :]]
