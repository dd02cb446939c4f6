"""The Incidents pages, and their part of the JSON API."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from firedamp.alarms.incidents import wording
from firedamp.console.backend import Now, TheBackend, operator
from firedamp.console.days import Days
from firedamp.console.drawing import draw
from firedamp.console.rendering import paginate, render
from firedamp.console.views import ROWS, InFrame
from firedamp.domain.time import ALL_TIME, Span
from firedamp.files.incident_table import incidents_as_csv
from firedamp_schemas.incidents import IncidentRecord, Verdict
from firedamp_schemas.times import Timestamp

api = APIRouter(prefix="/api", dependencies=[Depends(operator)])
pages = APIRouter(include_in_schema=False, dependencies=[Depends(operator)])

_Moment = Annotated[Timestamp, Field(gt=ALL_TIME.start_ms, lt=ALL_TIME.end_ms)] | None


@dataclass(frozen=True)
class Search:
    """What the page's form asks for."""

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


async def _search(
    days: Days, site: str = "", verdict: Verdict | Literal["", "none"] = "", search: str = ""
) -> Search:
    return Search(days, site, verdict, search.casefold().split())


TheSearch = Annotated[Search, Depends(_search)]


async def _found(search: TheSearch, backend: TheBackend) -> list[IncidentRecord]:
    records = await backend.history.incidents(search.span, backend.sites_for(search.site))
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
    return (await backend.history.incidents(span, backend.sites_for(site)))[::-1]


@api.get("/incident")
async def incident(
    incident_id: Annotated[str, Query(alias="id", min_length=1)], backend: TheBackend
) -> IncidentRecord:
    record = await backend.history.incident(incident_id)
    if record is None or not backend.serves(record.site):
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
