"""The failures that Firedamp expects, as opposed to its own bugs."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

UNREADABLE = (ValueError, TypeError, LookupError, AttributeError)
"""What a parser raises when its input has another form than it expects."""


class FiredampError(Exception):
    """A failure whose one-line message tells the user its cause."""


def first_problem(error: ValidationError) -> str:
    """Say in one line where validation first failed and why, without echoing the input."""
    problem = error.errors(include_url=False, include_input=False)[0]
    place = ".".join(str(part) for part in problem["loc"])
    reason = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {reason}" if place else reason
