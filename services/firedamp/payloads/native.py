"""The parts of Firedamp's own payloads, read without pydantic because every message comes here.

`firedamp_schemas.readings` is the contract, and a property test holds this module to it.
"""

import math
import re
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from firedamp.domain.errors import first_problem
from firedamp.domain.text import quoted
from firedamp.payloads.clock import EARLIEST_MS, claimed_time, claimed_times
from firedamp.payloads.values import PayloadError, load_json, to_number
from firedamp_schemas.readings import MAX_ID_LENGTH, MAX_ROWS, DeviceReport

_LONGEST_SUMMARY = 500
_ID_SOUGHT_BYTES = 100_000
_PLAIN_ID = re.compile(rb'[{,]\s?"id"\s?:\s?"([ !#-[\]-~]{1,%d})"' % MAX_ID_LENGTH)


def message_id(value: object) -> str | None:
    """The message's id. A numeric one is turned into text, and its receipt holds that text."""
    if value is None or (type(value) is str and 0 < len(value) <= MAX_ID_LENGTH):
        return value
    if type(value) in {int, float}:
        return str(value)
    raise PayloadError(f"`id` must be text of 1 to {MAX_ID_LENGTH} characters")


def salvage_id(payload: bytes) -> str | None:
    """The id of a payload that was rejected, even one that is too long or is not JSON."""
    try:
        document = load_json(payload)
    except PayloadError:
        ends = payload[:_ID_SOUGHT_BYTES], payload[-_ID_SOUGHT_BYTES:]
        found = next(filter(None, map(_PLAIN_ID.search, ends)), None)
        return found[1].decode() if found else None
    try:
        return message_id(document.get("id")) if isinstance(document, dict) else None
    except PayloadError:
        return None


def usual_rows(document: dict[str, Any], channels: tuple[str, ...]) -> list[Any] | None:
    """The rows, unchecked, of a payload that has these channels."""
    rows = document.get("rows")
    is_usual = type(rows) is list and len(rows) <= MAX_ROWS and "values" not in document
    return rows if is_usual and document.get("channels") == [*channels] else None


def table(document: dict[str, Any]) -> tuple[tuple[str, ...], list[list[Any]]]:
    """The channels and rows of either kind of payload, with times in epoch milliseconds."""
    if "values" in document:
        if not isinstance(values := document["values"], dict):
            raise PayloadError("`values` must be an object of channels and numbers")
        if "rows" in document:
            raise PayloadError("a payload has either `values` or `rows`, not both")
        return tuple(values), [[claimed_time(document.get("time")), *values.values()]]

    channels, rows = document.get("channels"), document.get("rows")
    if channels is None or rows is None:
        raise PayloadError("a payload needs `values`, or `channels` and `rows`")
    if not isinstance(channels, list) or not set(map(type, channels)) <= {str}:
        raise PayloadError("`channels` must be a list of names")
    if not isinstance(rows, list) or not set(map(type, rows)) <= {list}:
        raise PayloadError("`rows` must be a list of lists")
    if len(rows) > MAX_ROWS:
        raise PayloadError(f"it has {len(rows):,} rows, and the limit is {MAX_ROWS:,}")
    if not set(map(len, rows)) <= {len(channels) + 1}:
        raise PayloadError(f"each row must hold a time and {len(channels)} values")
    times = [row[0] for row in rows]
    if set(map(type, times)) != {int} or min(times) < EARLIEST_MS:
        for row, time in zip(rows, claimed_times(times), strict=True):
            row[0] = time
    return tuple(channels), rows


def numbers(channels: Sequence[str], values: Sequence[object]) -> list[float]:
    """A row's values, where some are null or in quotes."""
    converted = []
    for channel, value in zip(channels, values, strict=True):
        try:
            converted.append(
                value if type(value) is float else math.nan if value is None else to_number(value)
            )
        except PayloadError as error:
            raise PayloadError(f"channel {quoted(channel)}: {error}") from None
    return converted


def report(document: dict[str, Any]) -> DeviceReport:
    try:
        return DeviceReport.model_validate(document)
    except ValidationError as error:
        raise PayloadError(" ".join(first_problem(error).split())[:300]) from None


def fault_summary(faults: dict[str, str]) -> str | None:
    text = "; ".join(sentence or cause for cause, sentence in faults.items())
    return " ".join(text[:_LONGEST_SUMMARY].split()) or None
