"""Arranges an alarm's evidence, which may be any JSON, into figures and tables."""

from collections.abc import Mapping
from typing import NamedTuple

from pydantic import JsonValue

from firedamp.console.danger import READING_DIGITS
from firedamp.console.formatting import words
from firedamp.domain.phrases import duration, exact, number

_LABELS = {"seconds": "For", "others": "Other causes"}


class EvidenceTable(NamedTuple):
    title: str
    columns: list[str]
    rows: dict[str, list[str]]


class Evidence(NamedTuple):
    figures: dict[str, str]
    tables: list[EvidenceTable]


def arrange(evidence: Mapping[str, JsonValue]) -> Evidence:
    arranged = Evidence({}, [])
    for key, value in evidence.items():
        if rows := _rows(value):
            columns = list(dict.fromkeys(column for row in rows.values() for column in row))
            cells = {
                name: [_text(column, row.get(column)) for column in columns]
                for name, row in rows.items()
            }
            arranged.tables.append(EvidenceTable(_label(key), list(map(_label, columns)), cells))
        elif value not in (None, [], {}):
            arranged.figures[_label(key)] = _text(key, value)
    return arranged


def _rows(value: JsonValue) -> dict[str, dict[str, JsonValue]]:
    if not isinstance(value, dict):
        return {}
    rows = {name: row for name, row in value.items() if isinstance(row, dict)}
    return rows if len(rows) == len(value) else {}


def _label(key: str) -> str:
    return _LABELS.get(key) or words(key.removesuffix("_s"))


def _text(key: str, value: JsonValue) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int() | float() if key.endswith("_s") or key == "seconds":
            return duration(value)
        case int() | float() if key == "strength":
            return f"{number(value, 2)} \N{MULTIPLICATION SIGN} threshold"
        case int() | float() if key == "limit":
            return exact(value)
        case int() | float() | None:
            return number(value, READING_DIGITS)
        case list():
            return ", ".join(_text(key, item) for item in value)
        case dict():
            return ", ".join(f"{name} {_text(name, item)}" for name, item in value.items())
        case _:
            return value
