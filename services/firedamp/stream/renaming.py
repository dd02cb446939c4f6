"""Moves the stored history of each renamed device, in order and through any crash."""

import logging
import threading
from collections.abc import Iterable

from firedamp.alarms.inputs import CommandAnswer
from firedamp.domain.errors import FiredampError
from firedamp.domain.time import Span
from firedamp.state.database import Database
from firedamp.state.outbox import Outbox
from firedamp.store.base import Store
from firedamp.store.renaming import move_history
from firedamp_schemas.names import DeviceKey

log = logging.getLogger(__name__)

POLL_S = 1.0
RETRY_S = 30
_BREATH_S = 0.01
"""Between steps, so that judging comes first."""


class Renamings:
    def __init__(self, database: Database, store: Store) -> None:
        database.require("renaming")
        self._database, self._store = database, store
        self._unsaved: list[tuple[str, str, str, int]] = []

    def note(self, answers: Iterable[CommandAnswer]) -> None:
        for answer in answers:
            if heir := answer.renamed_to:
                self._unsaved.append((*answer.request.device, heir.device, answer.request.wall_ms))

    def save(self) -> None:
        """Call this inside the worker's transaction, and `saved` once that has committed."""
        for row in self._unsaved:
            self._database.query("INSERT INTO renaming VALUES (NULL, ?, ?, ?, ?)", *row)

    def saved(self) -> None:
        self._unsaved.clear()

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(POLL_S):
            try:
                self._move_first(stop)
            except FiredampError as error:
                log.warning("a renamed device's history has yet to be moved: %s", error)
                stop.wait(RETRY_S)

    def _move_first(self, stop: threading.Event) -> None:
        if not (rows := self._database.query("SELECT * FROM renaming ORDER BY number LIMIT 1")):
            return
        number, site, former_name, present_name, time_ms = rows[0]
        former, present = DeviceKey(site, former_name), DeviceKey(site, present_name)
        for point in Outbox(self._database).waiting_points():
            if point.time_ms <= time_ms and former._asdict().items() <= point.tags.items():
                return
        for _ in move_history(self._store, former, present, Span(end_ms=time_ms + 1)):
            if stop.wait(_BREATH_S):
                return
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM renaming WHERE number = ?", (number,))
        log.info("the history of %s is now under %s", former, present)
