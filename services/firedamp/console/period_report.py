"""Writes the period report when it is asked for."""

import threading
from contextlib import closing
from http import HTTPStatus

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import HTMLResponse

from firedamp.console.backend import TheBackend, operator
from firedamp.console.days import Days
from firedamp.console.rendering import clock_for
from firedamp.domain.time import ALL_TIME
from firedamp.reports.period.page import build
from firedamp.settings.watching import as_edited
from firedamp.store import open_store
from firedamp_schemas.times import DAY_MS

pages = APIRouter(include_in_schema=False, dependencies=[Depends(operator)])

_USUAL_REPORT_MS = 30 * DAY_MS
_REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)
_writing_a_report = threading.Lock()


@pages.get("/period-report")
def period_report(
    request: Request, span: Days, backend: TheBackend, site: str = ""
) -> HTMLResponse:
    clock = clock_for(request)
    if span.start_ms == ALL_TIME.start_ms:
        span = span._replace(start_ms=min(span.end_ms, clock.now_ms) - _USUAL_REPORT_MS)
    sites = list(backend.sites_for(site))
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
