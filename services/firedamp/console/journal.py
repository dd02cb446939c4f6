"""The Journal page, and its part of the JSON API."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import Field

from firedamp.console import fleet
from firedamp.console.backend import Now, TheBackend, operator
from firedamp.console.days import Days
from firedamp.console.journal_search import JOURNAL_LENGTH, JournalSearch, Show
from firedamp.console.rendering import render
from firedamp.console.views import InFrame
from firedamp.domain.time import ALL_TIME
from firedamp.store.journal import JournalEntry
from firedamp_schemas.alarms import Kind
from firedamp_schemas.times import Timestamp

api = APIRouter(prefix="/api", dependencies=[Depends(operator)])
pages = APIRouter(include_in_schema=False, dependencies=[Depends(operator)])

Before = Annotated[
    Annotated[Timestamp, Field(gt=ALL_TIME.start_ms, lt=ALL_TIME.end_ms)] | None,
    Query(description="Only what is older than this."),
]


async def _filters(
    days: Days, site: str = "", device: str = "", kind: Kind | Literal[""] = "", show: Show = ""
) -> JournalSearch:
    return JournalSearch(days, site, device, kind or None, show)


async def _entries(
    filters: Annotated[JournalSearch, Depends(_filters)],
    backend: TheBackend,
    now: Now,
    search: Annotated[str, Query(max_length=200, description="Words that must all occur.")] = "",
    before: Before = None,
) -> list[JournalEntry]:
    words = tuple(
        (word, frozenset(key for key, one in now.devices.items() if word in fleet.names_of(one)))
        for word in search.casefold().split()
    )
    span = filters.span._replace(end_ms=min(filters.span.end_ms, before or ALL_TIME.end_ms))
    wanted = replace(filters, span=span, words=words, served=backend.sites)
    return await backend.history.journal(wanted)


Entries = Annotated[list[JournalEntry], Depends(_entries)]


@api.get("/journal")
async def journal(entries: Entries) -> list[JournalEntry]:
    """About a hundred entries, newest first. For more, pass the last one's time as `before`."""
    return entries


@pages.get("/journal")
async def journal_page(frame: InFrame) -> HTMLResponse:
    return frame.render("journal", sites=sorted({key.site for key in frame.now.devices}))


@pages.get("/fragments/journal")
async def journal_fragment(
    request: Request, entries: Entries, now: Now, brief: bool = False
) -> HTMLResponse:
    more = len(entries) >= JOURNAL_LENGTH
    template = "fragments/journal.html"
    return render(request, template, entries=entries, more=more, brief=brief, now=now)
