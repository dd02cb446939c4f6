"""Gathers each device's ids, since a receipt for every message would halve ingest's speed."""

from collections.abc import Iterable, Iterator

import orjson

from firedamp_schemas.names import DeviceKey

GATHER_S = 4.0
IDS_PER_RECEIPT = 200
"""A receipt has to fit in an ESP32's memory."""
ASKS_FOR_TIME = "?time"
"""A device with no clock ends an id with this, and finds the sink's time in the receipt."""


def receipt_payload(ids: list[str], wall_ms: int) -> bytes:
    for message_id in ids:
        if message_id.endswith(ASKS_FOR_TIME):
            return orjson.dumps({"ids": ids, "time": wall_ms})
    return orjson.dumps({"ids": ids})


class Receipts:
    def __init__(self) -> None:
        # In the order of their deadlines, as that is the order in which they were added.
        self._gathering: dict[DeviceKey, tuple[float, list[str]]] = {}
        self._urgent: set[DeviceKey] = set()

    @property
    def are_awaited(self) -> bool:
        """Whether a device waits for its receipt before it sends more."""
        return bool(self._urgent)

    def add(self, receipts: Iterable[tuple[DeviceKey, str, bool]], now_s: float) -> None:
        """Queue receipts. Those for backlog go at once, as the device waits for them to go on."""
        for device, message_id, is_backlog in receipts:
            if (entry := self._gathering.get(device)) is None:
                entry = self._gathering[device] = (now_s + GATHER_S, [])
            entry[1].append(message_id)
            if is_backlog or len(entry[1]) >= IDS_PER_RECEIPT:
                self._urgent.add(device)

    def take_due(self, now_s: float) -> Iterator[tuple[DeviceKey, list[str]]]:
        due, self._urgent = self._urgent, set()
        for device, (deadline, _) in self._gathering.items():
            if deadline > now_s:
                break
            due.add(device)
        for device in due:
            _, ids = self._gathering.pop(device)
            for start in range(0, len(ids), IDS_PER_RECEIPT):
                yield device, ids[start : start + IDS_PER_RECEIPT]
