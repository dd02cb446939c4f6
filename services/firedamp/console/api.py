"""The JSON API. The pages act through it too."""

from http import HTTPStatus
from typing import Any
from uuid import uuid4

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from firedamp.bus.requests import send_command
from firedamp.console import board, fleet, maintenance
from firedamp.console.backend import Now, Operator, TheBackend, TheDevice, operator
from firedamp.console.mirror import Service
from firedamp.console.mistakes import in_words
from firedamp.console.rendering import ZONE_COOKIE, clock_for
from firedamp.domain.time import now_ms
from firedamp.store.nightly_reports import NightlyReport
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.commands import Action, Command, CommandResult
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.signatures import Signatures
from firedamp_schemas.state import DeviceState

COMMAND_TIMEOUT_S = 10

router = APIRouter(prefix="/api", dependencies=[Depends(operator)])


class Status(BaseModel):
    doubts: list[str] = Field(description="Why the data may be out of date. Empty when it is live.")
    services: list[Service]
    devices: dict[fleet.DeviceStatus, int]


class Alarms(BaseModel):
    doubts: list[str] = Field(description="Unless this is empty, no alarm does not mean no gas.")
    alarms: list[AlarmEvent]


class _Addressed(BaseModel):
    model_config = ConfigDict(extra="forbid")

    site: str
    device: str


_ORDER_FIELDS: dict[str, Any] = {
    name: (field.annotation, field)
    for name, field in Command.model_fields.items()
    if name not in {"id", "author", "expires"}
}
Order = create_model(
    "Order",
    __base__=_Addressed,
    __doc__="A command. The console adds its id, its author and its expiry.",
    **_ORDER_FIELDS,
)


@router.get("/status")
async def status(now: Now) -> Status:
    """Whether the data is live, the services' health, and how many devices are in each state."""
    census = fleet.census(now.devices.values())
    return Status(doubts=now.doubts, services=now.services, devices=census)


@router.get("/alarms")
async def alarms(now: Now) -> Alarms:
    """The alarms that stand, or that ended unacknowledged, most urgent first."""
    listed = [alarm for alarm in now.alarms if alarm.needs_attention]
    return Alarms(doubts=now.doubts, alarms=sorted(listed, key=board.urgency))


@router.get("/devices")
async def devices(now: Now, search: str = "") -> list[DeviceState]:
    """The devices that match every word of `search`, those in trouble first."""
    return fleet.search(now.devices.values(), search)


@router.get("/device")
async def device(state: TheDevice) -> DeviceState:
    return state


@router.get("/maintenance")
async def maintenance_list(now: Now) -> list[maintenance.MaintenanceTask]:
    """Drift, failed tests, calibrations that are due, and devices out of service."""
    return maintenance.jobs(now, now_ms())


@router.get("/signatures")
async def signatures(now: Now) -> list[Signatures]:
    """Each site's gas signatures, which the `name` command names."""
    return list(now.signatures.values())


@router.get("/reports")
async def reports(backend: TheBackend) -> list[NightlyReport]:
    """The nightly reports, each served at `/report?site=SITE&name=NAME`."""
    return await backend.history.reports(backend.settings.sites)


@router.post("/commands", responses={HTTPStatus.CONFLICT.value: {"model": CommandResult}})
def command(
    order: Order,
    request: Request,
    response: Response,
    author: Operator,
    now: Now,
    backend: TheBackend,
) -> CommandResult:
    """Have the stream service act. 409 if it refuses, and 503 if it does not answer."""
    fields = dict(order)
    key = DeviceKey(fields.pop("site"), fields.pop("device"))
    backend.require_site(key.site)
    # An imported incident may be of a site that has no device today.
    if not (fields["action"] is Action.REVIEW or key in now.devices or now.alarms_of(key)):
        raise HTTPException(HTTPStatus.NOT_FOUND, f"No device {key} is known.")
    # It expires when the wait ends, so that what was reported as failed cannot happen later.
    expires = now_ms() + COMMAND_TIMEOUT_S * 1000
    try:
        signed = Command(id=uuid4().hex, author=author, expires=expires, **fields)
    except ValidationError as error:
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, in_words(error.errors()[0])) from None
    result = send_command(backend.settings.broker_address(), key, signed, COMMAND_TIMEOUT_S)
    response.status_code = HTTPStatus.OK if result.ok else HTTPStatus.CONFLICT
    if ZONE_COOKIE in request.cookies:  # The request came from a page, and not from a script.
        result.message = clock_for(request).localised(result.message)
    return result
