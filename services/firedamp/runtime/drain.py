"""Moves an outbox into the store, on a thread of its own so that nothing waits for the store."""

import logging
import threading
import time
from collections.abc import Sequence

from firedamp.domain.messages import Message
from firedamp.domain.points import Point
from firedamp.domain.time import now_ms
from firedamp.runtime.health import Monitor
from firedamp.runtime.refusals import Refusal, write_what_is_taken
from firedamp.runtime.service import Every
from firedamp.state.database import Database, DiskError
from firedamp.state.outbox import Load, Outbox
from firedamp.state.rejects import Rejects
from firedamp.state.reserve import draw_on_reserve, is_full, keep_reserve
from firedamp.store.base import Store, StoreRefusedError, StoreUnavailableError
from firedamp.store.late_hours import mark_late_hours
from firedamp_schemas import topics

log = logging.getLogger(__name__)

GATHER_S = 0.5
WORTH_WRITING_BYTES = 300_000
RETRY_S = 1.0
LAST_DRAIN_S = 6.0
"""How long a stopping service goes on writing. Docker kills it after ten seconds."""
RESERVE_EVERY_S = 10


class Drain:
    def __init__(self, database: Database, store: Store, monitor: Monitor) -> None:
        self.outbox = Outbox(database)
        self.rejects = Rejects(database)
        self._database = database
        self._folder = database.path.parent
        self._store = store
        self._monitor = monitor
        self._reserve_due = Every(RESERVE_EVERY_S)
        # What the store has had but the outbox still holds, as when a full disk allows no deleting.
        self._written_to = 0
        self._refused: list[tuple[Message, str]] = []

    def run(self, stop: threading.Event) -> None:
        keep_reserve(self._folder)
        while not stop.is_set():
            if self.step():
                self._gather(stop)
            else:
                stop.wait(RETRY_S)
        deadline = time.monotonic() + LAST_DRAIN_S
        while self.outbox.size_bytes and time.monotonic() < deadline and self.step():
            pass

    def _gather(self, stop: threading.Event) -> None:
        """Wait for a few more entries, since each request to the store has a fixed cost."""
        if self.outbox.size_bytes < WORTH_WRITING_BYTES:
            stop.wait(GATHER_S)

    def step(self) -> bool:
        """Write the oldest load, if there is one. False if it is time to wait and try again."""
        load = None
        try:
            if load := self.outbox.oldest(after=self._written_to):
                self._write(load)
            with self._database.turn():  # Or new readings would take the room that tidying needs.
                self._remove_written()
                self._tidy()
        except StoreUnavailableError as error:
            self._monitor.problem("store", f"{error}; data waits in the outbox")
            return False
        except DiskError as error:
            self._monitor.problem("outbox_stuck", f"{error}; the outbox cannot be cleared")
            draw_on_reserve(self._folder)
            return load is not None
        self._monitor.problem("outbox_stuck", None)
        return True

    def _write(self, load: Load) -> None:
        refusals = write_what_is_taken(self._store, load.batches)
        mark_late_hours(self._store, load.batches)
        self._write_points(load.points)
        self._written_to = load.end
        self._monitor.count("readings_drained", sum(map(len, load.batches)))
        self._monitor.problem("store", None)
        if refusals:
            self._report(refusals)

    def _report(self, refusals: list[Refusal]) -> None:
        for part, reason in refusals:
            message = Message(topics.readings(part.devices[0]), part.to_payload(), now_ms())
            self._refused.append((message, reason))
        devices = sorted({part.devices[0] for part, _ in refusals})
        whose = f"{devices[0]}{f' and {len(devices) - 1:,} more' if devices[1:] else ''}"
        self._monitor.count("readings_refused", sum(len(part) for part, _ in refusals))
        self._monitor.mishap(
            "refused",
            f"readings of {whose} were refused by {refusals[0].reason}; "
            "they are kept for `firedamp rejected retry`",
        )

    def _remove_written(self) -> None:
        if self._written_to:
            # If a power cut undoes this, the store only gets the same load again.
            with self._database.transaction(flush=False):
                self.rejects.add(self._refused)
                self.outbox.remove(through=self._written_to)
            self._written_to, self._refused = 0, []

    def _tidy(self) -> None:
        """A nearly empty file shrinks cheaply. A full disk cannot take its log until it has."""
        if self.outbox.size_bytes >= WORTH_WRITING_BYTES:
            return
        self._database.trim(disk_is_full=is_full(self._folder))
        if self._reserve_due():
            keep_reserve(self._folder)

    def _write_points(self, points: Sequence[Point]) -> None:
        try:
            if points:
                self._store.write_points(points)
        except StoreRefusedError as error:
            if len(points) == 1:
                self._monitor.count("points_refused")
                log.warning("%s; it refused %s", error, points[0])
                self._monitor.mishap(
                    "refused_records", f"a record of {points[0].measurement} was refused by {error}"
                )
            else:
                self._write_points(points[: len(points) // 2])
                self._write_points(points[len(points) // 2 :])
