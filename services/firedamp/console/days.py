"""A run of the reader's own days, as a form names it by the first and the last."""

from datetime import date, datetime, time, timedelta, tzinfo
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request
from pydantic import BeforeValidator, Field

from firedamp.console.rendering import clock_for
from firedamp.domain.time import ALL_TIME, Span
from firedamp_schemas.times import to_ms

_Day = Annotated[
    Annotated[date, Field(ge=date(1970, 1, 2), le=date(2200, 1, 1))] | None,
    BeforeValidator(lambda text: text or None),  # A form sends its empty fields too.
]


def _midnight_ms(day: date, zone: tzinfo) -> int:
    return to_ms(datetime.combine(day, time(), zone))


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
