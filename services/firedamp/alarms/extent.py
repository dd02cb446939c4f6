"""How far an alarm has gone, so that "worse than people know" means one thing everywhere.

Escalation, shelving and notices all ask that question.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from firedamp_schemas.alarms import Cause, Kind, Severity

NEW_PEAK = 1.5
"""Gas that has grown by this factor is worth an event, so that lists and incidents stay true."""
MUCH_MORE = 5.0
"""This many times the gas that people were told of is news. A steady plume varies by less."""
MORE_THAN_ANSWERED = 2.0
"""Whoever acknowledged or shelved an alarm has stopped looking, so less is news to them."""


class Level(NamedTuple):
    severity: Severity
    strength: float


Extent = dict[str, Level]
"""The worst level of each danger that an alarm's causes name."""


def worst(*severities: Severity) -> Severity:
    return max(severities, key=lambda severity: severity.rank)


def extent_of(kind: Kind, causes: Iterable[Cause]) -> Extent:
    """The worst level of each danger among these causes.

    The channels of an array see the same gas and fail together, so they count as one danger.
    """
    extent: Extent = {}
    for cause in causes:
        danger = f"{cause.code} {(cause.channel if kind is Kind.LIMIT else cause.gas) or ''}"
        level = Level(cause.severity or Severity.LOW, cause.strength or 0.0)
        extent[danger] = _higher(level, extent.get(danger, level))
    return extent


def joined(known: Mapping[str, Level], extent: Extent) -> Extent:
    return {**known, **{name: _higher(one, known.get(name, one)) for name, one in extent.items()}}


def outgrows(extent: Extent, known: Mapping[str, Level], factor: float) -> bool:
    """Whether there is another danger, a more severe one, or `factor` times the gas."""
    return any(
        danger not in known
        or level.severity.rank > known[danger].severity.rank
        or level.strength > factor * known[danger].strength > 0
        for danger, level in extent.items()
        if level.severity is not Severity.LOW
    )


def _higher(one: Level, other: Level) -> Level:
    return Level(worst(one.severity, other.severity), max(one.strength, other.strength))
