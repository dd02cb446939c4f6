"""The pages. What comes from the store is in fragments, which a page loads by itself."""

from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import HTMLResponse

from firedamp.console import board, faults, fleet, maintenance
from firedamp.console.backend import Backend, Now, Operator, TheBackend, TheDevice, operator
from firedamp.console.mirror import MirrorView
from firedamp.console.period import WINDOWS, AskedPeriod, fitting
from firedamp.console.rendering import paginate, render
from firedamp.domain.errors import FiredampError
from firedamp.domain.time import now_ms
from firedamp.reports.nightly.serving import for_console
from firedamp.reports.pages import with_chart_script
from firedamp_schemas.alarms import Kind

CARDS, ROWS = 10, 50
# A report runs its own scripts, so it gets an origin of its own, which cannot use the console.
_REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; img-src data: blob:; "
    "script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; frame-ancestors 'none'"
)

router = APIRouter(include_in_schema=False, dependencies=[Depends(operator)])


@dataclass(frozen=True)
class Frame:
    """What surrounds every page: the alarm count, the operator, and any doubt about the data."""

    request: Request
    operator: str
    backend: Backend
    now: MirrorView
    board: board.Board
    jobs: list[maintenance.MaintenanceTask]

    def render(self, page: str, **context: Any) -> HTMLResponse:
        context["lookalikes"] = faults.Lookalikes(self.now.devices)
        return render(template=f"{page}.html", page=page, **vars(self), **context)


async def _frame(request: Request, name: Operator, backend: TheBackend, now: Now) -> Frame:
    jobs = maintenance.jobs(now, now_ms())
    return Frame(request, name, backend, now, board.arrange(now.alarms, now.devices), jobs)


InFrame = Annotated[Frame, Depends(_frame)]


@router.get("/")
async def alarms_page(frame: InFrame, show: Literal["", "unanswered"] = "") -> HTMLResponse:
    places = (frame.board.unanswered_gas if show else None) or frame.board.gas
    return frame.render(
        "alarms",
        census=fleet.census(frame.now.devices.values()),
        places=places,
        cards=CARDS,
        gas=paginate(places, CARDS, frame.request, "gas"),
        faults=paginate(frame.board.faults, ROWS, frame.request, "faults"),
        set_aside=paginate(frame.board.set_aside, ROWS, frame.request, "aside"),
    )


@router.get("/fleet")
async def fleet_page(
    frame: InFrame,
    search: str = "",
    site: str = "",
    zone: str = "",
    show: fleet.DeviceStatus | None = None,
) -> HTMLResponse:
    there = [
        device
        for device in frame.now.devices.values()
        if site in {"", device.site} and zone in {"", device.zone}
    ]
    found = fleet.search(there, search)
    shown = [device for device in found if show in {None, fleet.condition_of(device)}]
    sensors = [sensor for place in frame.board.gas for sensor in place.sensors]
    danger = {sensor.alarm.key: sensor.danger for sensor in sensors if sensor.alarm.standing}
    shown.sort(key=lambda device: danger.get(device.key, ()), reverse=True)
    return frame.render(
        "fleet",
        search=search,
        site=site,
        zone=zone,
        show=show,
        census=fleet.census(found),
        faults={one.key: one for one in frame.now.alarms if one.kind is Kind.FAULT and one.active},
        devices=paginate(shown, ROWS, frame.request),
    )


@router.get("/device")
async def device_page(frame: InFrame, state: TheDevice, period: AskedPeriod) -> HTMLResponse:
    alarms = [alarm for alarm in frame.now.alarms_of(state.key) if alarm.needs_attention]
    return frame.render(
        "device",
        device=state,
        alarms=sorted(alarms, key=board.urgency),
        windows=WINDOWS,
        period=period or fitting(state, alarms, now_ms()),
    )


@router.get("/maintenance")
async def maintenance_page(frame: InFrame) -> HTMLResponse:
    marks = [(device, mark) for device in frame.now.devices.values() for mark in device.marks]
    marks.sort(key=lambda pair: -pair[1].time)
    return frame.render(
        "maintenance",
        shown=paginate(frame.jobs, ROWS, frame.request),
        marks=paginate(marks, ROWS, frame.request, "marks"),
    )


@router.get("/nightly")
async def nightly_page(frame: InFrame) -> HTMLResponse:
    return frame.render("nightly")


@router.get("/services")
async def services_page(frame: InFrame) -> HTMLResponse:
    return frame.render("services")


@router.get("/report")
async def report(site: str, name: str, backend: TheBackend) -> HTMLResponse:
    for found in await backend.history.reports(backend.settings.sites):
        if (found.site, found.name) == (site, name):
            stored = await backend.history.report(found)
            page = with_chart_script(for_console(stored, await backend.history.gas_names(site)))
            return HTMLResponse(page, headers={"Content-Security-Policy": _REPORT_POLICY})
    raise HTTPException(HTTPStatus.NOT_FOUND, "There is no such report.")


@router.get("/fragments/reports")
async def reports_fragment(request: Request, backend: TheBackend) -> HTMLResponse:
    found = await backend.history.reports(backend.settings.sites)
    return render(request, "fragments/reports.html", reports=paginate(found, 14, request))


@router.get("/fragments/gases")
async def gases_fragment(request: Request, now: Now, backend: TheBackend) -> HTMLResponse:
    names = None
    with suppress(FiredampError):  # A gas can be named while the store is down.
        names = {site: await backend.history.gas_names(site) for site in now.signatures}
    # A `name` command may go to any of the site's devices.
    messengers = {key.site: key.device for key in now.devices}
    return render(request, "fragments/gases.html", now=now, names=names, messengers=messengers)
