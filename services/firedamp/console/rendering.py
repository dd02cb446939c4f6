"""Turns a template into a response, with what every page needs to hand."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar
from urllib.parse import unquote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse

from firedamp.alarms.incidents import wording as incident_words
from firedamp.console import danger, evidence, faults, fleet, formatting
from firedamp.console.formatting import Clock, time_zone
from firedamp.domain import phrases
from firedamp.domain.setpoints import lacking_limits
from firedamp.domain.time import now_ms
from firedamp.reports.pages import templates
from firedamp_schemas.alarms import AlarmEvent
from firedamp_schemas.names import SERVICES_SITE
from firedamp_schemas.times import to_iso

ZONE_COOKIE = "firedamp_zone"

Item = TypeVar("Item")


@dataclass(frozen=True)
class Page(Generic[Item]):
    """One page of a long list, so that a flood of alarms costs no more than a few."""

    items: Sequence[Item]
    first: int
    total: int
    previous: str | None
    next: str | None


def paginate(items: Sequence[Item], size: int, request: Request, name: str = "page") -> Page[Item]:
    """The page that the request's parameter `name` asks for, or the nearest that exists."""
    asked = request.query_params.get(name, "")[:9]
    last = max(1, math.ceil(len(items) / size))
    number = min(max(int(asked) if asked.isdecimal() else 1, 1), last)
    start = (number - 1) * size
    return Page(
        items[start : start + size],
        start + 1,
        len(items),
        link(request, **{name: number - 1}) if number > 1 else None,
        link(request, **{name: number + 1}) if number < last else None,
    )


def link(request: Request, **changes: object) -> str:
    """This page's address with some parameters changed, or removed by None."""
    kept = [pair for pair in request.query_params.multi_items() if pair[0] not in changes]
    return "?" + urlencode(
        kept + [pair for pair in changes.items() if pair[1] is not None], safe=":"
    )


def clock_for(request: Request) -> Clock:
    return Clock(now_ms(), time_zone(unquote(request.cookies.get(ZONE_COOKIE, ""))))


def render(request: Request, template: str, status: int = 200, **context: Any) -> HTMLResponse:
    page = _TEMPLATES.get_template(template)
    return HTMLResponse(page.render(request=request, clock=clock_for(request), **context), status)


def _alarm_orders(alarms: Sequence[AlarmEvent]) -> list[dict[str, str]]:
    """Each names the alarm that was on the screen, so that a newer one is never acted on unseen."""
    return [
        {"site": alarm.site, "device": alarm.device, "kind": alarm.kind, "alarm_id": alarm.id}
        for alarm in alarms
    ]


_TEMPLATES = templates(__package__)
_TEMPLATES.trim_blocks = _TEMPLATES.lstrip_blocks = True
_TEMPLATES.auto_reload = False
_TEMPLATES.filters.update(
    iso=to_iso,
    number=phrases.number,
    exact=phrases.exact,
    reading=partial(phrases.number, digits=danger.READING_DIGITS),
    duration=phrases.duration,
    elapsed=formatting.elapsed,
    counted=phrases.counted,
    words=formatting.words,
    device_url=formatting.device_url,
    condition=fleet.condition_of,
    watched=fleet.watched_channels,
    unwatched=fleet.unwatched_channels,
    lacking_limits=lacking_limits,
    causes_in_brief=faults.in_brief,
    arranged=evidence.arrange,
    alarm_orders=_alarm_orders,
)
_TEMPLATES.globals.update(
    assess=danger.assess, neighbours=fleet.neighbours, cause_sentences=faults.sentences
)
_TEMPLATES.globals.update(link=link, incident_words=incident_words, SERVICES_SITE=SERVICES_SITE)
# The templates are compiled now, so that the first page is quick too.
for _name in _TEMPLATES.list_templates():
    _TEMPLATES.get_template(_name)
