"""Moves an outbox into the store, on a thread of its own so that nothing waits for the store."""

import logging
import threading
import time
from collections import deque
from collections.abc import Sequence

from firedamp.domain.messages import Message
from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.time import now_ms
from firedamp.runtime.health import Monitor
from firedamp.runtime.service import Every
from firedamp.state.database import Database, DiskError
from firedamp.state.outbox import Outbox
from firedamp.state.rejects import Rejects
from firedamp.store.base import Store, StoreRefusedError, StoreUnavailableError
from firedamp_schemas import topics

log = logging.getLogger(__name__)

GATHER_S = 0.5
WORTH_WRITING_BYTES = 300_000
RETRY_S = 1.0
LAST_DRAIN_S = 6.0
"""How long a stopping service goes on writing. Docker kills it after ten seconds."""
REQUESTS_PER_REFUSAL = 400


class Drain:
    def __init__(self, database: Database, store: Store, monitor: Monitor) -> None:
        self.outbox = Outbox(database)
        self.rejects = Rejects(database)
        self._database = database
        self._store = store
        self._monitor = monitor
        self._time_to_shrink = Every(600)

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            if self.step():
                self._gather(stop)
            else:
                stop.wait(RETRY_S)
        deadline = time.monotonic() + LAST_DRAIN_S
        while self.outbox.size_bytes and time.monotonic() < deadline and self.step():
            pass

    def _gather(self, stop: threading.Event) -> None:
        """Let a trickle add up to a request that is worth its cost."""
        deadline = time.monotonic() + GATHER_S
        while self.outbox.size_bytes < WORTH_WRITING_BYTES and time.monotonic() < deadline:
            if stop.wait(GATHER_S / 10):
                return

    def step(self) -> bool:
        """Write the oldest load, if there is one. False if it has to be tried again."""
        try:
            if load := self.outbox.oldest():
                refused = self._write_readings(load.batches)
                self._write_points(load.points)
                with self._database.transaction():
                    self.rejects.add(refused)
                    self.outbox.remove(load)
                self._monitor.count("readings_drained", sum(map(len, load.batches)))
                self._monitor.problem("store", None)
            elif self._time_to_shrink():
                self._database.release_space()
        except (StoreUnavailableError, DiskError) as error:
            self._monitor.problem("store", f"{error}; data waits in the outbox")
            return False
        return True

    def _write_readings(self, batches: list[Readings]) -> list[tuple[Message, str]]:
        """Write, and return what the store refused."""
        try:
            if batches:
                self._store.write_readings(*batches)
        except StoreRefusedError as error:
            log.warning("%s", error)
            return self._isolate(batches)
        return []

    def _isolate(self, batches: list[Readings]) -> list[tuple[Message, str]]:
        """Halve until the bad rows stand alone, since some versions refuse the good ones too.

        The search is limited, so that a flood of bad rows cannot hold up the rest. What is still
        refused then is set aside whole, which never mixes two devices.
        """
        by_device: dict[str, list[Readings]] = {}
        for batch in batches:
            for part in batch.by_device():
                by_device.setdefault(topics.readings(part.devices[0]), []).append(part)
        refused = []
        suspects = deque([[part for parts in by_device.values() for part in parts]])
        requests = 0
        while suspects:
            parts = suspects.popleft()
            try:
                requests += 1
                self._store.write_readings(*parts)
            except StoreRefusedError as error:
                one_device = parts[0].devices == parts[-1].devices
                rows = sum(map(len, parts))
                if rows > 1 and (requests < REQUESTS_PER_REFUSAL or not one_device):
                    suspects.extend(_halves(parts))
                else:
                    self._monitor.count("readings_refused", rows)
                    refused += [(_as_message(part), str(error)) for part in parts]
        return refused

    def _write_points(self, points: Sequence[Point]) -> None:
        try:
            if points:
                self._store.write_points(points)
        except StoreRefusedError as error:
            if len(points) == 1:
                self._monitor.count("points_refused")
                log.warning("%s; it refused %s", error, points[0])
            else:
                self._write_points(points[: len(points) // 2])
                self._write_points(points[len(points) // 2 :])


def _halves(parts: list[Readings]) -> tuple[list[Readings], list[Readings]]:
    if len(parts) > 1:
        return parts[: len(parts) // 2], parts[len(parts) // 2 :]
    (part,) = parts
    return [part[: len(part) // 2]], [part[len(part) // 2 :]]


def _as_message(part: Readings) -> Message:
    return Message(topics.readings(part.devices[0]), part.to_payload(), now_ms())
