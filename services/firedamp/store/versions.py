"""The versions of the points that Firedamp reads back, and the steps between them.

A store is large and may be shared, so it is never rewritten. A point is brought up to date as it
is read. Fields are read by name, and one with no `version` is of version 1.
"""

from collections.abc import Callable

from firedamp.domain.points import Point
from firedamp.store.documents import document_in
from firedamp_schemas.commands import Action, Command
from firedamp_schemas.state import Maintenance

_UPKEEP = frozenset({Action.BUMP_TEST, Action.CALIBRATE, Action.REBASELINE})


def _add_upkeep_record(point: Point) -> Point:
    """Version 1 recorded upkeep just as the operator gave it."""
    is_upkeep = point.tags.get("action") in _UPKEEP and point.fields.get("ok")
    if not (is_upkeep and (command := document_in(point, Command))):
        return point
    details = command.model_dump(include=set(Maintenance.model_fields))
    record = Maintenance(time=point.time_ms, **details).model_dump_json(exclude_none=True)
    return point._replace(fields={**point.fields, "record": record})


STEPS: dict[str, list[Callable[[Point], Point]]] = {
    "command": [_add_upkeep_record],
    "nightly_run": [],
}
"""By measurement. The first step turns version 1 into version 2, and so on."""


def stamped(point: Point) -> Point:
    return point._replace(fields={**point.fields, "version": len(STEPS[point.measurement]) + 1})


def upgraded(point: Point) -> Point:
    for step in STEPS[point.measurement][int(point.fields.get("version", 1)) - 1 :]:
        point = step(point)
    return point
