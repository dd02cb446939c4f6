"""Reads back the messages that points hold whole, in their `json` field."""

import logging
from collections.abc import Iterable, Iterator
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from firedamp.domain.errors import first_problem
from firedamp.domain.points import Point
from firedamp.store.base import Store
from firedamp_schemas.commands import Action, Command

log = logging.getLogger(__name__)

Model = TypeVar("Model", bound=BaseModel)


def document_in(point: Point, model: type[Model], field: str = "json") -> Model | None:
    """None for a damaged one, so that one bad row never hides the others.

    Fields that a later release has added are ignored.
    """
    try:
        return model.model_validate_json(str(point.fields.get(field)), extra="ignore")
    except ValidationError as error:
        log.warning("left out a damaged %s: %s", point.measurement, first_problem(error))
        return None


def documents_in(points: Iterable[Point], model: type[Model]) -> Iterator[Model]:
    return filter(None, (document_in(point, model) for point in points))


def read_gas_names(store: Store, site: str) -> dict[str, str]:
    """What operators last called each of a site's signatures."""
    points = store.read_points("command", tags={"site": site, "action": Action.NAME.value})
    commands = documents_in((point for point in points if point.fields.get("ok")), Command)
    return {each.signature: each.name for each in commands if each.signature and each.name}
