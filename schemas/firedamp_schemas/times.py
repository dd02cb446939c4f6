"""Times: epoch milliseconds in the program, ISO 8601 in UTC on the wire."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

MINUTE_MS, HOUR_MS, DAY_MS = 60_000, 3_600_000, 86_400_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def to_iso(time_ms: int) -> str:
    """Write a time as `2027-01-05T14:03:20.000Z`."""
    moment = _EPOCH + int(time_ms) * _MILLISECOND
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def to_ms(moment: datetime) -> int:
    if moment.tzinfo is None:
        raise ValueError("a time needs an offset, such as Z or +01:00")
    return (moment - _EPOCH) // _MILLISECOND


def _parse(value: Any) -> Any:
    return to_ms(datetime.fromisoformat(value)) if isinstance(value, str) else value


Timestamp = Annotated[
    int,
    BeforeValidator(_parse),
    PlainSerializer(to_iso, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
