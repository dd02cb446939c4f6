"""The plan of each site that has positions: its page, and its part of the JSON API."""

from contextlib import suppress
from http import HTTPStatus

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import HTMLResponse

from firedamp.console.backend import Now, TheBackend, operator
from firedamp.console.drawing import compass_point, draw
from firedamp.console.rendering import render
from firedamp.console.views import InFrame
from firedamp.domain.errors import FiredampError
from firedamp.domain.time import ALL_TIME, now_ms
from firedamp_schemas.alarms import GAS_KINDS
from firedamp_schemas.plans import SitePlan
from firedamp_schemas.times import MINUTE_MS

api = APIRouter(prefix="/api", dependencies=[Depends(operator)])
pages = APIRouter(include_in_schema=False, dependencies=[Depends(operator)])

_WIND_HOLDS_MS = 20 * MINUTE_MS


@api.get("/plans")
async def plans(now: Now) -> list[SitePlan]:
    """Each site's sensors and equipment, its wind, and how well each source is covered."""
    return [plan for _, plan in sorted(now.plans.items())]


@pages.get("/plan")
async def plan_page(frame: InFrame, site: str = "") -> HTMLResponse:
    sites = sorted(frame.now.plans)
    return frame.render("plan", sites=sites, site=site or next(iter(sites), ""))


@pages.get("/fragments/plan")
async def plan_fragment(request: Request, site: str, now: Now, backend: TheBackend) -> HTMLResponse:
    if (plan := now.plans.get(site)) is None:
        raise HTTPException(HTTPStatus.NOT_FOUND, f"No device of {site} has a position.")
    going_on = None
    with suppress(FiredampError):  # The sensors and the wind are worth showing without the store.
        found = await backend.history.incidents(ALL_TIME._replace(start_ms=_this_minute()), (site,))
        going_on = [incident for incident in found if incident.end is None]
    alarms = (alarm for alarm in now.alarms if alarm.site == site and alarm.kind in GAS_KINDS)
    drawing = draw(plan, going_on or [], {alarm.device for alarm in alarms if alarm.active})
    is_fresh = now_ms() - (plan.time or 0) < _WIND_HOLDS_MS
    direction = plan.wind_direction if is_fresh else None
    return render(
        request,
        "fragments/plan.html",
        plan=plan,
        drawing=drawing,
        incidents=going_on,
        wind_from=None if direction is None else compass_point(direction),
        gases=sorted({gas for source in plan.sources for gas in source.coverage}),
    )


def _this_minute() -> int:
    """Times are rounded, so that requests can share the store's answers."""
    return now_ms() // MINUTE_MS * MINUTE_MS
