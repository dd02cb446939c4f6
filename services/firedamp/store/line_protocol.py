"""InfluxDB's line protocol, in the subset that versions 1 and 2 both accept."""

import math
from functools import lru_cache

from firedamp.domain.points import FieldValue, Point
from firedamp.domain.readings import Readings
from firedamp.store.rows import format_fields, numbers_as_text
from firedamp_schemas.names import DeviceKey

# The protocol has no escape for a line break, nor for a backslash in a name. Checked names hold
# neither; replacing them here means that no text can ever start a line of its own.
_IN_NAME = str.maketrans({",": r"\,", "=": r"\=", " ": r"\ ", "\\": "/", "\n": r"\ ", "\r": r"\ "})
_IN_STRING = str.maketrans({'"': r"\"", "\\": r"\\", "\n": " ", "\r": " "})


def encode_readings(readings: Readings) -> list[bytes]:
    if not len(readings):
        return []
    series = list(map(_series, readings.devices))
    parts = zip(
        [series[index] for index in readings.device_index.tolist()],
        format_fields(readings, _field_label),
        numbers_as_text(readings.times),
        strict=True,
    )
    return list(map(b" ".join, parts))


def encode_point(point: Point) -> bytes | None:
    """None if the point has no field that can be stored."""
    fields = ",".join(
        [
            f"{_name(key)}={repr(value) if type(value) is float else _value(value)}"
            for key, value in point.fields.items()
            if isinstance(value, str) or math.isfinite(value)
        ]
    )
    tags = "".join([f",{_name(k)}={_name(v)}" for k, v in sorted(point.tags.items()) if v])
    return f"{_name(point.measurement)}{tags} {fields} {point.time_ms}".encode() if fields else None


@lru_cache(maxsize=65_536)
def _series(key: DeviceKey) -> bytes:
    return f"reading,device={_name(key.device)},site={_name(key.site)}".encode()


def _field_label(channel: str) -> bytes:
    return f"{_name(channel)}=".encode()


@lru_cache(maxsize=65_536)
def _name(text: str) -> str:
    return text.translate(_IN_NAME)


def _value(value: FieldValue) -> str:
    if isinstance(value, str):
        return f'"{value.translate(_IN_STRING)}"'
    return str(value).lower() if isinstance(value, bool) else repr(float(value))
