"""Lays out a site's plan for an SVG, from positions alone. North is up."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from firedamp.domain.ground import Ground
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.plans import SitePlan

WIDTH, HEIGHT = 760, 540
_MARGIN = 70
_LEAST_SPAN_M = 30.0
_MOST_LABELS = 40
_COMPASS = (
    "north",
    "north-east",
    "east",
    "south-east",
    "south",
    "south-west",
    "west",
    "north-west",
)


class Mark(NamedTuple):
    name: str
    x: float
    y: float
    is_lit: bool
    """A sensor that saw gas, or the source of an incident."""


class Region(NamedTuple):
    incident: IncidentRecord
    x: float
    y: float
    corners: str


@dataclass(frozen=True)
class Drawing:
    sensors: list[Mark]
    sources: list[Mark]
    regions: list[Region]
    scale_m: float
    scale_length: float
    width: int = WIDTH
    height: int = HEIGHT

    @property
    def labels_all(self) -> bool:
        return len(self.sensors) + len(self.sources) <= _MOST_LABELS


def draw(plan: SitePlan, incidents: Sequence[IncidentRecord], in_gas: Collection[str]) -> Drawing:
    """The site fills the frame. A source far outside it is drawn at the edge, on its own side."""
    ground = Ground(plan.sensors[0].latitude, plan.sensors[0].longitude)
    positions = [(each.latitude, each.longitude) for each in plan.sensors]
    positions += [(each.latitude, each.longitude) for each in plan.sources]
    easts, norths = zip(*(ground.metres(*position) for position in positions), strict=True)
    per_metre = min(
        (length - 2 * _MARGIN) / max(max(metres) - min(metres), _LEAST_SPAN_M)
        for length, metres in ((WIDTH, easts), (HEIGHT, norths))
    )
    middle_east, middle_north = ((min(metres) + max(metres)) / 2 for metres in (easts, norths))

    def point(latitude: float, longitude: float, *, in_frame: bool = True) -> tuple[float, float]:
        east, north = ground.metres(latitude, longitude)
        x, y = per_metre * (east - middle_east), per_metre * (middle_north - north)
        beyond = max(abs(x) / (WIDTH / 2 - 20), abs(y) / (HEIGHT / 2 - 20), 1) if in_frame else 1
        return round(WIDTH / 2 + x / beyond, 1), round(HEIGHT / 2 + y / beyond, 1)

    named = {incident.source for incident in incidents}
    regions = [
        Region(
            each,
            *point(each.latitude, each.longitude),
            " ".join("{},{}".format(*point(*corner, in_frame=False)) for corner in each.region),
        )
        for each in incidents
        if each.latitude is not None and each.longitude is not None
    ]
    scale_m = _round_length(WIDTH / 5 / per_metre)
    return Drawing(
        [Mark(s.device, *point(s.latitude, s.longitude), s.device in in_gas) for s in plan.sensors],
        [Mark(s.source, *point(s.latitude, s.longitude), s.source in named) for s in plan.sources],
        regions,
        scale_m,
        round(scale_m * per_metre, 1),
    )


def _round_length(most_m: float) -> float:
    power = 10.0 ** math.floor(math.log10(most_m))
    return max(step * power for step in (1, 2, 5) if step * power <= most_m)


def compass_point(degrees: float) -> str:
    return _COMPASS[round(degrees / 45) % len(_COMPASS)]
