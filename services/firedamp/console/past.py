"""Charts of any period, of one sensor or of several, with what happened in it."""

import asyncio
from collections.abc import Sequence
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from firedamp.console import charts, fleet
from firedamp.console.backend import Backend, Now, TheBackend, operator
from firedamp.console.charts import SensorHistory
from firedamp.console.formatting import device_url
from firedamp.console.incidents import TheIncident
from firedamp.console.mirror import MirrorView
from firedamp.console.past_alarms import PastAlarm, found_by_import, piece_together
from firedamp.console.period import WINDOWS, AskedPeriod, Period, fitting
from firedamp.console.rendering import clock_for, render
from firedamp.console.views import InFrame
from firedamp.domain.time import ALL_TIME, now_ms
from firedamp_schemas.alarms import Kind
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.state import Maintenance

pages = APIRouter(include_in_schema=False, dependencies=[Depends(operator)])

MAX_CHARTS = 16
MAX_SENSORS = 8
"""A chart shows only as many sensors as there are colours that can be told apart."""
_MOST_LISTED = 100


async def _sensors(
    site: str,
    device: str,
    backend: TheBackend,
    now: Now,
    others: Annotated[list[str] | None, Query(alias="with")] = None,
) -> list[DeviceKey]:
    """The store may hold the history of a device that is no longer known, so any name will do."""
    named = (_find(text.strip(), site, now) for text in others or [] if text.strip())
    keys = list(dict.fromkeys([DeviceKey(site, device), *named]))
    if len(keys) > MAX_SENSORS:
        sentence = f"A chart can show {MAX_SENSORS} sensors at most."
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, sentence)
    for key in keys:
        backend.require_site(key.site)
    return keys


Sensors = Annotated[list[DeviceKey], Depends(_sensors)]


def _find(text: str, site: str, now: MirrorView) -> DeviceKey:
    """By `SITE/DEVICE`, or within the site by id or by the name that people use."""
    for state in now.devices.values():
        if state.site == site and text in {state.device, state.name}:
            return state.key
    first, slash, rest = text.partition("/")
    return DeviceKey(first, rest) if slash else DeviceKey(site, text)


def _fitting(key: DeviceKey, now: MirrorView) -> Period:
    return fitting(now.devices.get(key), now.alarms_of(key), now_ms())


@pages.get("/chart")
async def chart_page(frame: InFrame, keys: Sensors, period: AskedPeriod) -> HTMLResponse:
    return frame.render(
        "chart",
        keys=keys,
        has_room=len(keys) < MAX_SENSORS,
        windows=WINDOWS,
        period=period or _fitting(keys[0], frame.now),
    )


@pages.get("/chart/alarm")
async def chart_of_alarm(
    keys: Sensors, alarm_id: Annotated[str, Query(alias="id")], backend: TheBackend, now: Now
) -> RedirectResponse:
    """Redirect to an address with fixed times in it, which stays true when it is shared."""
    key = keys[0]
    stored = await backend.history.alarm_events(key, ALL_TIME)
    for alarm in piece_together(stored, now.alarms_of(key)):
        if alarm.id == alarm_id:
            return _chart_around(key, [], alarm.start_ms, alarm.end_ms, now)
    raise HTTPException(HTTPStatus.NOT_FOUND, "The store has no such alarm.")


@pages.get("/chart/incident")
async def chart_of_incident(
    record: TheIncident, now: Now, backend: TheBackend, device: str = ""
) -> RedirectResponse:
    """The chart of an incident, for one device or for those that saw most gas."""
    names = [device] if device else [one.device for one in record.sensors[:MAX_SENSORS]]
    renamed = await backend.history.new_names(record.site, record.start)
    first, *others = (renamed.get(name, name) for name in names)
    return _chart_around(DeviceKey(record.site, first), others, record.start, record.end, now)


def _chart_around(
    key: DeviceKey, others: list[str], start_ms: int, end_ms: int | None, now: MirrorView
) -> RedirectResponse:
    state = now.devices.get(key)
    period = Period.around(start_ms, end_ms or now_ms(), state.interval_s if state else None)
    return RedirectResponse(device_url(key, "/chart", **{"with": others}, **period.query))


@pages.get("/fragments/charts")
async def charts_fragment(
    request: Request,
    keys: Sensors,
    period: AskedPeriod,
    now: Now,
    backend: TheBackend,
    channel: str | None = None,
    brief: bool = False,
) -> HTMLResponse:
    """Every channel and what happened or, in brief, only the channel that matters most."""
    clock, period = clock_for(request), period or _fitting(keys[0], now)
    sensors = await asyncio.gather(*(_history(key, period, now, backend, brief) for key in keys))
    channels = _by_interest(sensors, channel)[: 1 if brief else MAX_CHARTS]
    drawn = [chart for name in channels if (chart := charts.draw(name, sensors, clock))]
    happened = [] if brief else _happenings(sensors)
    return render(
        request,
        "fragments/charts.html",
        charts=drawn,
        sensors=sensors,
        brief=brief,
        happened=happened[-_MOST_LISTED:],
        left_out=max(len(happened) - _MOST_LISTED, 0),
    )


async def _history(
    key: DeviceKey, period: Period, now: MirrorView, backend: Backend, brief: bool
) -> SensorHistory:
    history = backend.history
    outline, events, upkeep = await history.period(key, period.length_ms, period.end_ms)
    span = outline.span
    alarms = piece_together(events, now.alarms_of(key))
    if not brief:
        alarms += found_by_import(key, await history.incidents(ALL_TIME, (key.site,)), alarms)
    return SensorHistory(
        key,
        now.devices.get(key),
        outline,
        [alarm for alarm in alarms if alarm.overlaps(span)],
        [record for record in upkeep if span.start_ms <= record.time < span.end_ms],
    )


def _by_interest(sensors: Sequence[SensorHistory], first: str | None) -> list[str]:
    """The channels in alarm, then the other watched ones, then the rest."""
    alarms = [alarm for one in sensors for alarm in one.alarms if alarm.kind is not Kind.FAULT]
    blamed = [name for alarm in alarms for name in sorted(alarm.channels)]
    watched = [name for one in sensors if one.state for name in fleet.watched_channels(one.state)]
    stored = [name for one in sensors for name in one.outline.channels]
    ordered = dict.fromkeys([first or "", *blamed, *watched, *stored])
    return [name for name in ordered if name in stored]


def _happenings(
    sensors: Sequence[SensorHistory],
) -> list[tuple[int, SensorHistory, PastAlarm | None, Maintenance | None]]:
    found: list[tuple[int, SensorHistory, PastAlarm | None, Maintenance | None]] = []
    for sensor in sensors:
        found += [(alarm.start_ms, sensor, alarm, None) for alarm in sensor.alarms]
        found += [(record.time, sensor, None, record) for record in sensor.upkeep]
    return sorted(found, key=lambda row: row[0])
