"""A flag such as `"gas": true` in Firedamp's own payloads is the device's verdict."""

from typing import Any

from firedamp.domain.channels import role_of
from firedamp.domain.verdicts import own_reports
from firedamp_schemas.readings import MAX_CHANNELS

_LONG_BYTES = 500


def may_have_flags(payload: bytes) -> bool:
    if len(payload) > _LONG_BYTES:  # One letter is soon found, and rows of numbers seldom have it.
        payload = payload[: payload.rfind(b"e") + 1]
    # On bytes, `in` is slower: it first fails to read its operand as a number.
    return payload.find(b"true") >= 0 or payload.find(b"false") >= 0


def add_verdicts(document: dict[str, Any]) -> None:
    """Give the payload the channels that its flags stand for. A malformed one is left as it is."""
    if isinstance(values := document.get("values"), dict) and len(values) <= MAX_CHANNELS:
        values |= _verdicts(values)
    elif _is_table(document.get("channels"), document.get("rows")):
        channels, rows = document["channels"], document["rows"]
        added = [_verdicts(dict(zip(channels, row[1:], strict=True))) for row in rows]
        names = list({name: None for verdicts in added for name in verdicts})
        channels += names
        for row, verdicts in zip(rows, added, strict=True):
            row.extend(map(verdicts.get, names))


def _is_table(channels: Any, rows: Any) -> bool:
    return (
        isinstance(channels, list)
        and isinstance(rows, list)
        and len(channels) <= MAX_CHANNELS
        and all(isinstance(name, str) for name in channels)
        and all(isinstance(row, list) and len(row) == len(channels) + 1 for row in rows)
    )


def _verdicts(values: dict[str, Any]) -> dict[str, float]:
    flags = {name: value for name, value in values.items() if isinstance(value, bool)}
    beside_gas = bool(flags) and any(role_of(name).watched for name in values)
    return {
        name: level
        for channel, flag in flags.items()
        for name, level in own_reports(channel, flag, beside_gas=beside_gas).items()
        if name not in values
    }
