"""The form that every vendor's payload is reduced to, and the walking of JSON that gives it."""

from typing import Any, NamedTuple

from firedamp.payloads.values import PayloadError

MAX_DEPTH = 8
MAX_FIELDS = 1_000
MAX_PATH_LENGTH = 256


class Record(NamedTuple):
    """One reading, with its fields still under the vendor's names."""

    fields: dict[str, Any]
    time: object = None
    device: object = None
    fahrenheit: bool = False


def look_up(document: Any, path: str) -> Any:
    """The value at a dotted path such as `sensors.0.ch4`, or None."""
    if isinstance(document, dict) and path in document:
        return document[path]
    for step in path.split("."):
        if isinstance(document, dict):
            document = document.get(step)
        elif isinstance(document, list) and step.isdecimal() and int(step) < len(document):
            document = document[int(step)]
        else:
            return None
    return document


def flatten(document: dict[str, Any] | list[Any]) -> dict[str, Any]:
    """Every plain value under its dotted path."""
    fields: dict[str, Any] = {}
    _flatten_into(fields, document, "", 1)
    return fields


def _flatten_into(
    fields: dict[str, Any], node: dict[str, Any] | list[Any], prefix: str, depth: int
) -> None:
    if depth > MAX_DEPTH:
        raise PayloadError(f"it is nested past the limit of {MAX_DEPTH} levels")
    if len(fields) + len(node) > MAX_FIELDS:
        raise PayloadError(f"it is past the limit of {MAX_FIELDS:,} fields")
    for name, value in node.items() if isinstance(node, dict) else enumerate(node):
        path = f"{prefix}{name}"
        if len(path) > MAX_PATH_LENGTH:
            raise PayloadError(f"a field's name is past the limit of {MAX_PATH_LENGTH} characters")
        if isinstance(value, dict | list):
            _flatten_into(fields, value, f"{path}.", depth + 1)
        else:
            fields[path] = value
