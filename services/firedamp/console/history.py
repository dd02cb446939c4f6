"""What the console reads from the store. If the store hangs, only these reads wait."""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

from firedamp.console.journal_search import JournalSearch, read_latest_entries
from firedamp.console.past_alarms import read_alarm_events
from firedamp.domain.time import Span, now_ms
from firedamp.store.base import Store, StoreUnavailableError
from firedamp.store.documents import read_gas_names
from firedamp.store.incidents import find_incident, read_incidents
from firedamp.store.journal import JournalEntry
from firedamp.store.nightly_reports import NightlyReport, list_reports, read_report
from firedamp.store.outline import Outline, read_outline
from firedamp.store.renaming import read_new_names
from firedamp.store.upkeep import read_all_upkeep, read_upkeep
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import Maintenance

PATIENCE_S = 4.0
MAX_QUERIES = 32
STEPS = 300
_FRESH_S = 1.5
_KEPT_ANSWERS = 64

Answer = TypeVar("Answer")


class StoredPeriod(NamedTuple):
    outline: Outline
    events: list[AlarmEvent]
    upkeep: list[Maintenance]


@dataclass
class _Query:
    answer: Future[Any] = field(default_factory=Future)
    fresh_until: float = float("inf")


class History:
    """Used from the web server's event loop. Pages that ask the same thing share one query."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._queries: dict[Hashable, _Query] = {}

    async def period(self, device: DeviceKey, length_ms: int, end_ms: int | None) -> StoredPeriod:
        """The one that ends at `end_ms`, or now."""
        return await self._ask(_read_period, device, length_ms, end_ms)

    async def alarm_events(self, device: DeviceKey, span: Span) -> list[AlarmEvent]:
        return await self._ask(read_alarm_events, device, span)

    async def journal(self, search: JournalSearch) -> list[JournalEntry]:
        return await self._ask(read_latest_entries, search)

    async def gas_names(self, site: str) -> dict[str, str]:
        """The name last given to each of a site's signatures."""
        return await self._ask(read_gas_names, site)

    async def reports(self, sites: Sequence[str]) -> list[NightlyReport]:
        """Nightly's reports on these sites, or on all if none is named."""
        found = await self._ask(list_reports)
        return [report for report in found if report.site in sites or not sites]

    async def report(self, report: NightlyReport) -> str:
        return await self._ask(read_report, report)

    async def incidents(self, span: Span, sites: tuple[str, ...]) -> list[IncidentRecord]:
        return await self._ask(read_incidents, span, sites)

    async def incident(self, incident_id: str) -> IncidentRecord | None:
        return await self._ask(find_incident, incident_id)

    async def new_names(self, site: str, since_ms: int) -> dict[str, str]:
        return await self._ask(read_new_names, site, since_ms)

    async def upkeep(self, sites: tuple[str, ...]) -> list[tuple[DeviceKey, Maintenance]]:
        return await self._ask(read_all_upkeep, sites)

    async def _ask(self, read: Callable[..., Answer], *arguments: Hashable) -> Answer:
        key = read, arguments
        query = self._queries.get(key)
        if query is None or query.fresh_until < time.monotonic():
            self._make_room()
            query = self._queries[key] = _Query()
            # A daemon thread, unlike a pool's, lets the process end while the store hangs.
            threading.Thread(
                target=_run, args=(query, partial(read, self._store, *arguments)), daemon=True
            ).start()
        waited = asyncio.wrap_future(query.answer)
        if not (await asyncio.wait([waited], timeout=PATIENCE_S))[0]:
            waited.cancel()
            raise StoreUnavailableError("the store is slow to answer")
        answer: Answer = waited.result()
        return answer

    def _make_room(self) -> None:
        done = [key for key, query in self._queries.items() if query.answer.done()]
        if len(self._queries) - len(done) >= MAX_QUERIES:
            raise StoreUnavailableError("the store is slow to answer")
        for key in done[:-_KEPT_ANSWERS]:
            del self._queries[key]


def _run(query: _Query, read: Callable[[], object]) -> None:
    query.answer.set_running_or_notify_cancel()
    began = time.monotonic()
    try:
        answer = read()
    except Exception as error:  # noqa: BLE001 - raised again in the request
        query.fresh_until = time.monotonic() + _FRESH_S
        query.answer.set_exception(error)
    else:
        # A costly answer is kept longer, so that an open page cannot keep the store busy.
        query.fresh_until = time.monotonic() + max(_FRESH_S, 10 * (time.monotonic() - began))
        query.answer.set_result(answer)


def _read_period(
    store: Store, device: DeviceKey, length_ms: int, end_ms: int | None
) -> StoredPeriod:
    end_ms = end_ms or now_ms()
    span = Span(end_ms - length_ms, end_ms)
    return StoredPeriod(
        read_outline(store, device, span, STEPS),
        read_alarm_events(store, device, span),
        read_upkeep(store, device),
    )
