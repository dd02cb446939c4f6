"""The Incidents pages, their part of the JSON API, and the period report."""

import threading
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BeforeValidator, Field

from firedamp.alarms.incidents import wording
from firedamp.console.backend import Now, TheBackend, operator
from firedamp.console.drawing import draw
from firedamp.console.rendering import clock_for, paginate, render
from firedamp.console.views import ROWS, InFrame
from firedamp.domain.time import ALL_TIME, Span
from firedamp.files.incident_table import incidents_as_csv
from firedamp.reports.period.page import build
from firedamp.settings.watching import as_edited
from firedamp.store import open_store
from firedamp_schemas.incidents import IncidentRecord, Verdict
from firedamp_schemas.times import DAY_MS, Timestamp, to_ms

api = APIRouter(prefix="/api", dependencies=[Depends(operator)])
pages = APIRouter(include_in_schema=False, dependencies=[Depends(operator)])

_USUAL_REPORT_MS = 30 * DAY_MS
_REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)
_writing_a_report = threading.Lock()

_Moment = Annotated[Timestamp, Field(gt=ALL_TIME.start_ms, lt=ALL_TIME.end_ms)] | None
_Day = Annotated[
    Annotated[date, Field(ge=date(1970, 1, 2), le=date(2200, 1, 1))] | None,
    BeforeValidator(lambda text: text or None),  # A form sends its empty fields too.
]


@dataclass(frozen=True)
class Search:
    """What the page's form asks for. Its days are the reader's, and include the last."""

    span: Span
    site: str
    verdict: str
    words: list[str]

    def finds(self, record: IncidentRecord) -> bool:
        texts = [record.id, record.zone, wording.source(record), record.gas, record.resembles]
        texts += [text for one in record.sensors for text in (one.device, one.name)]
        texts += [record.cause, record.repair, *(review.note for review in record.notes)]
        described = " ".join(filter(None, texts)).casefold()
        has_verdict = self.verdict in {"", record.verdict or "none"}
        return has_verdict and all(word in described for word in self.words)


async def _days(
    request: Request,
    first: Annotated[_Day, Query(alias="from")] = None,
    last: Annotated[_Day, Query(alias="to")] = None,
) -> Span:
    if first and last and last < first:
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, "The last day comes before the first.")
    zone = clock_for(request).zone
    return Span(
        _midnight_ms(first, zone) if first else ALL_TIME.start_ms,
        _midnight_ms(last + timedelta(days=1), zone) if last else ALL_TIME.end_ms,
    )


Days = Annotated[Span, Depends(_days)]


async def _search(
    days: Days, site: str = "", verdict: Verdict | Literal["", "none"] = "", search: str = ""
) -> Search:
    return Search(days, site, verdict, search.casefold().split())


TheSearch = Annotated[Search, Depends(_search)]


def _midnight_ms(day: date, zone: tzinfo) -> int:
    return to_ms(datetime.combine(day, time(), zone))


def _sites(backend: TheBackend, site: str) -> tuple[str, ...]:
    served = backend.settings.sites
    if site and served and site not in served:
        raise HTTPException(HTTPStatus.NOT_FOUND, f"This console does not serve {site}.")
    return (site,) if site else tuple(served)


async def _found(search: TheSearch, backend: TheBackend) -> list[IncidentRecord]:
    records = await backend.history.incidents(search.span, _sites(backend, search.site))
    return list(filter(search.finds, records))


Found = Annotated[list[IncidentRecord], Depends(_found)]


@api.get("/incidents")
async def incidents(
    backend: TheBackend,
    start: Annotated[_Moment, Query(alias="from", description="Those not over by then.")] = None,
    end: Annotated[_Moment, Query(alias="to", description="Those begun before then.")] = None,
    site: str = "",
) -> list[IncidentRecord]:
    """The incidents on record, newest first. The `review` command adds to one."""
    span = Span(
        ALL_TIME.start_ms if start is None else start, ALL_TIME.end_ms if end is None else end
    )
    return (await backend.history.incidents(span, _sites(backend, site)))[::-1]


@api.get("/incident")
async def incident(
    incident_id: Annotated[str, Query(alias="id", min_length=1)], backend: TheBackend
) -> IncidentRecord:
    record, served = await backend.history.incident(incident_id), backend.settings.sites
    if record is None or (served and record.site not in served):
        raise HTTPException(HTTPStatus.NOT_FOUND, "The store has no such incident.")
    return record


TheIncident = Annotated[IncidentRecord, Depends(incident)]


@pages.get("/incidents")
async def incidents_page(frame: InFrame) -> HTMLResponse:
    return frame.render("incidents", sites=sorted({key.site for key in frame.now.devices}))


@pages.get("/incident")
async def incident_page(frame: InFrame) -> HTMLResponse:
    return frame.render("incident")


@pages.get("/fragments/incidents")
async def incidents_fragment(request: Request, found: Found) -> HTMLResponse:
    shown = paginate(found[::-1], ROWS, request)
    return render(request, "fragments/incidents.html", incidents=shown)


@pages.get("/fragments/incident")
async def incident_fragment(
    request: Request, record: TheIncident, now: Now, brief: bool = False
) -> HTMLResponse:
    template = "fragments/incident_source.html" if brief else "fragments/incident.html"
    plan = now.plans.get(record.site) if record.gas and not brief else None
    drawing = plan and draw(plan, [record], {each.device for each in record.sensors})
    return render(request, template, incident=record, drawing=drawing)


@pages.get("/incidents.csv")
def incidents_file(found: Found) -> Response:
    download = {"Content-Disposition": 'attachment; filename="firedamp-incidents.csv"'}
    return Response(incidents_as_csv(found), media_type="text/csv", headers=download)


@pages.get("/period-report")
def period_report(request: Request, search: TheSearch, backend: TheBackend) -> HTMLResponse:
    clock, span = clock_for(request), search.span
    if span.start_ms == ALL_TIME.start_ms:
        span = span._replace(start_ms=min(span.end_ms, clock.now_ms) - _USUAL_REPORT_MS)
    sites = list(_sites(backend, search.site))
    settings = as_edited(backend.settings).model_copy(update={"sites": sites})
    # Waiting reports would use up the threads that operators' commands need.
    if not _writing_a_report.acquire(blocking=False):
        raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, "Another report is being written.")
    try:
        with closing(open_store(settings)) as store:
            report = build(store, settings, span, clock.zone, clock.now_ms)
    finally:
        _writing_a_report.release()
    return HTMLResponse(report.page, headers={"Content-Security-Policy": _REPORT_POLICY})
