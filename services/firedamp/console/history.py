"""What the console reads from the store. A store that hangs holds up nothing but this."""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

from firedamp.domain.points import Point
from firedamp.domain.readings import Readings
from firedamp.domain.time import Span, now_ms
from firedamp.store.base import Store, StoreUnavailableError
from firedamp.store.documents import read_gas_names
from firedamp.store.incidents import find_incident, read_incidents
from firedamp.store.journal import JournalEntry, read_journal
from firedamp.store.nightly_reports import NightlyReport, list_reports, read_report
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS, HOUR_MS, MINUTE_MS

PATIENCE_S = 4.0
MAX_QUERIES = 16
STEPS = 300
JOURNAL_LENGTH = 100
_FRESH_S = 1.5
_KEPT_ANSWERS = 64
_BASELINE_EVERY_MS = MINUTE_MS
_LOOKBACKS_MS = (MINUTE_MS, HOUR_MS, DAY_MS, 30 * DAY_MS)

Answer = TypeVar("Answer")


class ReadingExtremes(NamedTuple):
    """A device's least and greatest readings in each step, so that no spike is averaged away."""

    span: Span
    step_ms: int
    lows: Readings
    highs: Readings
    baselines: list[Point]


@dataclass
class _Query:
    answer: Future[Any] = field(default_factory=Future)
    fresh_until: float = float("inf")


class History:
    """Used from the web server's event loop. Pages that ask the same thing share one query."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._queries: dict[Hashable, _Query] = {}

    async def trace(self, device: DeviceKey, window_ms: int, end_ms: int | None) -> ReadingExtremes:
        """The window that ends at `end_ms`, or now."""
        return await self._ask(_read_trace, device, window_ms, end_ms)

    async def journal(
        self, site: str | None, device: str | None, before_ms: int | None
    ) -> list[JournalEntry]:
        """The latest entries of a device, a site or everything, newest first."""
        tags = tuple((tag, name) for tag, name in (("site", site), ("device", device)) if name)
        return await self._ask(_read_latest_entries, tags, before_ms)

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

    async def _ask(self, read: Callable[..., Answer], *arguments: Hashable) -> Answer:
        key = read, arguments
        query = self._queries.get(key)
        if query is None or query.fresh_until < time.monotonic():
            self._make_room()
            query = self._queries[key] = _Query()
            # A daemon, unlike a pool's thread, lets the process end while the store hangs.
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


def _read_trace(
    store: Store, device: DeviceKey, window_ms: int, end_ms: int | None
) -> ReadingExtremes:
    end_ms = end_ms or now_ms()
    span, step_ms = Span(end_ms - window_ms, end_ms), window_ms // STEPS
    from_earlier = span._replace(start_ms=span.start_ms - _BASELINE_EVERY_MS)
    return ReadingExtremes(
        span,
        step_ms,
        *store.extremes(device, span, step_ms),
        store.read_points("baseline", from_earlier, device._asdict()),
    )


def _read_latest_entries(
    store: Store, tags: tuple[tuple[str, str], ...], before_ms: int | None
) -> list[JournalEntry]:
    """Reads further and further back, so that a long history costs only its latest part."""
    latest = before_ms or now_ms()
    end_ms = before_ms or Span().end_ms
    entries: list[JournalEntry] = []
    for start_ms in (*(latest - back for back in _LOOKBACKS_MS), Span().start_ms):
        span, end_ms = Span(start_ms, end_ms), start_ms
        found = read_journal(store, span, dict(tags))
        entries += [entry for entry in found if not entry.repeats_a_command]
        if len(entries) >= JOURNAL_LENGTH:
            break
    entries.sort(key=lambda entry: -entry.time)
    # The next page starts before this one's last time, so it must hold all of that time.
    oldest = entries[:JOURNAL_LENGTH][-1].time if entries else 0
    return [entry for entry in entries if entry.time >= oldest]
