"""Says what is wrong with a request in the words of the form that sent it."""

from collections.abc import Mapping
from typing import Any

_FIELDS = {"duration_s": "duration", "tolerance_percent": "tolerance", "gas_lot": "test gas lot"}
_PROBLEMS = {
    "missing": "is missing",
    "extra_forbidden": "is not a field of this request",
    "string_too_short": "must not be empty",
    "string_too_long": "may have {max_length} characters at most",
    "greater_than": "must be more than {gt}",
    "less_than": "must be less than {lt}",
    "finite_number": "must be a number",
    "float_parsing": "must be a number",
    "float_type": "must be a number",
    "enum": "must be {expected}",
    "literal_error": "must be {expected}",
}


def in_words(problem: Mapping[str, Any]) -> str:
    """One of pydantic's errors as a sentence that does not repeat the input."""
    names = [part for part in problem["loc"] if isinstance(part, str)]
    names = names[1:] if names[:1] in (["body"], ["query"]) else names
    detail: str = problem["msg"].removeprefix("Value error, ")
    if not names:
        return f"{detail[:1].upper()}{detail[1:]}."
    field = _FIELDS.get(names[0], names[0].replace("_", " "))
    if pattern := _PROBLEMS.get(problem["type"]):
        return f"The {field} {pattern.format_map(problem.get('ctx', {}))}."
    return f"The {field} is not valid: {detail[:1].lower()}{detail[1:]}."
