"""Keeps each incident's whole record: what the readings show, and what people have added."""

import threading
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from firedamp.alarms.incidents import reviews
from firedamp.alarms.inputs import CommandAnswer, CommandRequest
from firedamp.bus.session import Session
from firedamp.domain.errors import FiredampError
from firedamp.state.database import Database, DiskError
from firedamp.store.base import Store
from firedamp.store.incidents import find_incident
from firedamp_schemas import topics
from firedamp_schemas.alarms import AlarmEvent, Kind
from firedamp_schemas.commands import CommandResult
from firedamp_schemas.incidents import IncidentRecord

RETAINED = 50
"""The broker retains this many of each site's incidents: those that changed last."""
_MOST_LOOKUPS = 16


class Ledger:
    """The panel forgets an incident soon after it ends. The ledger's table never does."""

    def __init__(self, database: Database, session: Session, store: Store) -> None:
        self._database, self._session, self._store = database, session, store
        database.require("incident")
        self._retained: defaultdict[str, dict[str, IncidentRecord]] = defaultdict(dict)
        """By site and id, with the latest change last."""
        self._withdrawn: dict[str, IncidentRecord] = {}
        """Those whose topics the broker has yet to clear."""
        self._unsaved: dict[str, IncidentRecord] = {}
        self._unsent: dict[str, IncidentRecord] = {}
        self._changed: dict[str, IncidentRecord] = {}
        self._requests: list[tuple[CommandRequest, Future[IncidentRecord | None]]] = []
        for record in self._load("retained"):
            self._retain(record)

    @property
    def has_unsaved(self) -> bool:
        return bool(self._unsaved)

    def note(self, found: Iterable[IncidentRecord], events: Iterable[AlarmEvent]) -> None:
        """Take in the panel's records, and the acknowledgements among its events."""
        for record in found:
            self._keep(reviews.revised(self._get(record.id), record))
        for event in events:
            answered = event.kind is Kind.LEAK and event.acknowledged and event.author
            if answered and event.incident and (kept := self._get(event.incident.id)):
                self._keep(reviews.acknowledged(kept, event))

    def adopt(self, stored: Iterable[IncidentRecord]) -> None:
        """Take back records that were lost here, or the panel's would replace or double them."""
        for record in stored:
            if self._get(record.id) is None:
                self._keep(record)

    def end_abandoned(self, open_ids: Container[str], wall_ms: int) -> None:
        """End the incidents that the panel has lost, since nothing else would."""
        for records in self._retained.values():
            for record in list(records.values()):
                if record.end is None and record.id not in open_ids:
                    self._keep(record.model_copy(update={"end": max(wall_ms, record.start)}))

    def request_review(self, request: CommandRequest) -> None:
        """An imported incident is only in the store, for which no alarm may wait."""
        incident_id = request.command.incident or ""
        stored: Future[IncidentRecord | None] = Future()
        if kept := self._get(incident_id):
            stored.set_result(kept)
        elif len(self._requests) >= _MOST_LOOKUPS:
            stored.set_exception(FiredampError("the store is slow to answer: try again"))
        else:
            threading.Thread(target=self._look_up, args=(incident_id, stored), daemon=True).start()
        self._requests.append((request, stored))

    def answer_reviews(self) -> list[CommandAnswer]:
        """Carry out the reviews whose incidents have been found, and refuse those that were not."""
        ready = [each for each in self._requests if each[1].done()]
        self._requests = [each for each in self._requests if each not in ready]
        return [self._answer(request, stored) for request, stored in ready]

    def take_changes(self) -> list[IncidentRecord]:
        changed, self._changed = self._changed, {}
        return list(changed.values())

    def save(self) -> None:
        """Call this inside the worker's transaction, and `saved` once that has committed."""
        with self._database.transaction() as connection:
            connection.executemany(
                "INSERT OR REPLACE INTO incident VALUES (?, ?, ?, ?)",
                [
                    (one.id, one.site, self._may_be_retained(one), one.model_dump_json())
                    for one in self._unsaved.values()
                ],
            )

    def saved(self) -> None:
        self._unsaved.clear()

    def on_connect(self) -> None:
        """The broker may have lost what it retained, or missed a change."""
        self._unsent |= self._withdrawn
        for records in self._retained.values():
            self._unsent |= records

    def send(self) -> None:
        for record in self._unsent.values():
            topic = topics.incident(record.site, record.id)
            if record.id in self._retained[record.site]:
                self._session.publish(topic, record.model_dump_json(), retain=True)
            else:
                cleared = partial(self._on_cleared, record.id)
                self._session.publish(topic, b"", retain=True, confirm=cleared)
        self._unsent.clear()

    def _answer(
        self, request: CommandRequest, stored: Future[IncidentRecord | None]
    ) -> CommandAnswer:
        command, site = request.command, request.device.site
        try:
            record = self._get(command.incident or "") or stored.result()
            if record is None or record.site != site:
                raise FiredampError(f"site {site} has no incident {command.incident}")
            if not (is_repeat := reviews.has_review(record, command)):
                self._keep(reviews.reviewed(record, command, request.wall_ms))
        except FiredampError as refusal:
            refused = CommandResult(id=command.id, ok=False, message=str(refusal))
            return CommandAnswer(request, refused, is_repeat=False)
        result = CommandResult(id=command.id, ok=True, message=f"added to incident {record.id}")
        return CommandAnswer(request, result, is_repeat)

    def _look_up(self, incident_id: str, stored: Future[IncidentRecord | None]) -> None:
        try:
            stored.set_result(find_incident(self._store, incident_id))
        except FiredampError as error:
            stored.set_exception(error)

    def _get(self, incident_id: str) -> IncidentRecord | None:
        for records in (self._unsaved, *self._retained.values()):
            if incident_id in records:
                return records[incident_id]
        with suppress(DiskError):  # Alarms go on without a disk, and the worker reports it.
            return next(self._load("id = ?", incident_id), None)
        return None

    def _load(self, where: str, *parameters: str) -> Iterator[IncidentRecord]:
        parse = IncidentRecord.model_validate_json
        rows = self._database.read("incident", "id", "record", parse, where, *parameters)
        return iter(rows.values())

    def _keep(self, record: IncidentRecord) -> None:
        if record != self._retained[record.site].get(record.id):
            self._unsaved[record.id] = self._unsent[record.id] = self._changed[record.id] = record
            self._retain(record)

    def _retain(self, record: IncidentRecord) -> None:
        retained = self._retained[record.site]
        self._withdrawn.pop(record.id, None)
        retained.pop(record.id, None)
        if len(retained) >= RETAINED:
            oldest = min(retained.values(), key=lambda each: each.end is None)  # Ended ones first.
            self._withdrawn[oldest.id] = self._unsent[oldest.id] = retained.pop(oldest.id)
        retained[record.id] = record

    def _may_be_retained(self, record: IncidentRecord) -> bool:
        return record.id in self._retained[record.site] or record.id in self._withdrawn

    def _on_cleared(self, incident_id: str, _refusal: str | None) -> None:
        if record := self._withdrawn.pop(incident_id, None):
            self._unsaved[incident_id] = record
