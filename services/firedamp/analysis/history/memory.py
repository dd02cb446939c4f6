"""History that is held in memory, such as a recording, read as if from a store."""

from collections.abc import Iterable

import numpy as np

from firedamp.analysis.history.reading import DeviceHistory, read_histories
from firedamp.domain.inventory import Inventory
from firedamp.domain.readings import Readings
from firedamp.domain.steps import reduce_to_steps
from firedamp_schemas.names import DeviceKey


def histories_of(batches: Iterable[Readings], inventory: Inventory) -> list[DeviceHistory]:
    """From batches in time order, which all have the same devices and channels."""
    chunks = list(batches)
    whole = Readings(
        chunks[0].devices,
        chunks[0].channels,
        np.concatenate([chunk.device_index for chunk in chunks]),
        np.concatenate([chunk.times for chunk in chunks]),
        np.concatenate([chunk.values for chunk in chunks]),
    )
    devices = {each.devices[0]: each for each in whole.by_device()}

    def averages(device: DeviceKey, start_ms: int, end_ms: int, step_ms: int) -> Readings:
        own = devices[device]
        within = own[slice(*np.searchsorted(own.times, [start_ms, end_ms]))]
        return reduce_to_steps(device, [within], step_ms).mean

    span = int(whole.times[0]), int(whole.times[-1]) + 1
    return [each for each in read_histories(averages, sorted(devices), inventory, *span) if each]
