"""Finds where in the detector each device and channel of a batch belongs, and admits new ones."""

import numpy as np
from numpy.typing import NDArray

from firedamp.alarms.devices import WatchedDevices
from firedamp.alarms.faults import DeviceFaults
from firedamp.alarms.lifecycle import WatchedDevice
from firedamp.detection.findings import NONE
from firedamp.domain.readings import Readings
from firedamp_schemas.alarms import AlarmEvent


class BatchLocator:
    def __init__(self, watched: WatchedDevices, faults: DeviceFaults) -> None:
        self._watched, self._faults = watched, faults

    def locate(
        self, readings: Readings, events: list[AlarmEvent] | None
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
        """Each device's row, its gauge for each column, and which device each reading is from.

        Lack of room is a fault, which is added to `events`.
        """
        with_rows, member_of_row = _compact(readings)
        keys, find, admit = readings.devices, self._watched.devices.get, self._watched.admit
        devices = [find(keys[index]) or admit(keys[index]) for index in with_rows]
        members = np.array([device.row if device else NONE for device in devices], np.int32)
        if None in devices and events is not None:
            events += self._faults.no_room_for_device(int(readings.times[0]))
        return members, self._slots(readings, devices, member_of_row, events), member_of_row

    def _slots(
        self,
        readings: Readings,
        devices: list[WatchedDevice | None],
        member_of_row: NDArray[np.int32],
        events: list[AlarmEvent] | None,
    ) -> NDArray[np.int32]:
        """Each device's gauge for each column, adding channels in the order that they appear."""
        names, width = readings.channels, len(readings.channels)
        unknown = np.full(width, NONE, np.int32).tobytes()
        packed = bytearray().join(
            [device.slots(names) if device else unknown for device in devices]
        )
        slots = np.frombuffer(packed, np.int32).reshape(len(devices), width)
        if NONE not in slots:
            return slots
        rows, columns = np.nonzero((slots == NONE)[member_of_row] & ~np.isnan(readings.values))
        _, firsts = np.unique(member_of_row[rows] * np.int64(width) + columns, return_index=True)
        for first in np.sort(firsts):
            member, column = member_of_row[rows[first]], columns[first]
            if (device := devices[member]) is None:
                continue
            if not device.channels:
                device.memory.first_reading = int(readings.times[rows[first]])
            if channel := self._watched.add_channel(device, names[column]):
                slots[member, column] = channel.gauge
            elif events is not None:
                time_ms = int(readings.times[rows[first]])
                events += self._faults.no_room_for_channel(device.key, names[column], time_ms)
        return slots


def _compact(readings: Readings) -> tuple[list[int], NDArray[np.int32]]:
    """The batch's devices that have rows, and each row's position among them."""
    has_rows = np.zeros(len(readings.devices), np.bool_)
    has_rows[readings.device_index] = True
    positions = np.cumsum(has_rows, dtype=np.int32) - 1
    return np.flatnonzero(has_rows).tolist(), positions[readings.device_index]
