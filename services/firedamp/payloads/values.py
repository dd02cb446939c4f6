"""JSON and numbers as firmware really prints them."""

import logging
import math
import re
from typing import Any

import orjson

from firedamp.domain.text import quoted
from firedamp_schemas.readings import MAX_PAYLOAD_BYTES

log = logging.getLogger(__name__)

# Strings are matched so as to be skipped. Their closing quote is optional to keep the scan linear.
_STRING_OR_NOT_FINITE = re.compile(
    rb'("(?:[^"\\]|\\.)*+"?)|[-+]?\b(?:nan|inf|infinity|ovf|none)\b', re.IGNORECASE | re.DOTALL
)
_REPAIRABLE = re.compile(r"nan|inf|ovf|none|\0", re.IGNORECASE)
_PRESENCE = re.compile(rb'(?:\{\s*"state"\s*:\s*)?"?(online|offline)"?\s*\}?', re.IGNORECASE)
_NO_VALUE = frozenset({"", "none", "null", "ovf", "unknown", "unavailable"})


class PayloadError(ValueError):
    """A message that cannot be read. Its text is the reason that is kept with the message."""


FAILURES = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""What reading a message may raise. A service that crashed would only meet the message again."""


def reason_for(failure: Exception, topic: str) -> str:
    """Why a message is rejected. Anything but a `PayloadError` is our own mistake, so is logged."""
    if isinstance(failure, PayloadError):
        return str(failure)
    log.error("the decoder failed on a message to %r", topic, exc_info=failure)
    return f"the decoder failed: {type(failure).__name__}"


def check_size(payload: bytes) -> None:
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise PayloadError(
            f"the payload has {len(payload):,} bytes, and the limit is {MAX_PAYLOAD_BYTES:,}"
        )


def load_json(payload: bytes) -> Any:
    """Parse JSON, allowing a C string's final zero and a bare `nan` or `inf`, which become null."""
    check_size(payload)
    try:
        return orjson.loads(payload)
    except orjson.JSONDecodeError as error:
        failure = error
    # A repair is slow, so it is tried only if it would mend the place where parsing failed.
    if _REPAIRABLE.search(failure.doc, max(failure.pos - 4, 0), failure.pos + 5):
        repaired = _STRING_OR_NOT_FINITE.sub(lambda found: found[1] or b"null", payload)
        try:
            return orjson.loads(repaired.rstrip(b"\0"))
        except orjson.JSONDecodeError as error:
            failure = error
    raise PayloadError(f"the payload is not JSON: {failure}")


def to_number(value: object) -> float:
    """A number, a boolean or a number in quotes as a float; NaN for a value that is missing."""
    if isinstance(value, int | float):
        return float(value)
    if value is None:
        return math.nan
    if isinstance(value, str):
        try:
            return float(value)
        except ValueError:
            if value.strip().lower() in _NO_VALUE:
                return math.nan
    raise PayloadError(f"{quoted(value)} is not a number")


def read_presence(payload: bytes) -> bool:
    """Read `online` or `offline`: in any letter case, bare, or as Zigbee2MQTT's `state`."""
    if found := _PRESENCE.fullmatch(payload[:200].strip()):
        return found[1].lower() == b"online"
    raise PayloadError(f"a status must be online or offline, not {quoted(payload[:200])}")
