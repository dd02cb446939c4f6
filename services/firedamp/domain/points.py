"""What the store holds besides readings: events, states and results."""

from collections.abc import Mapping
from typing import NamedTuple

FieldValue = float | str | bool


class Point(NamedTuple):
    """A row of any measurement but `reading`. Every number is stored as a float.

    Measurement, tags and time are its identity: writing it again merges the fields.
    """

    measurement: str
    tags: Mapping[str, str]
    time_ms: int
    fields: Mapping[str, FieldValue]
