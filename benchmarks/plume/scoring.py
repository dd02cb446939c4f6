"""Compares incidents with metered releases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from firedamp.domain.ground import Ground
from firedamp_schemas.incidents import IncidentRecord
from firedamp_schemas.times import HOUR_MS


@dataclass(frozen=True)
class Finding:
    """A release, as it was metered or estimated."""

    start: int
    end: float
    source: str | None
    latitude: float | None
    longitude: float | None
    rate_kg_h: float | None
    rate_low_kg_h: float | None = None
    rate_high_kg_h: float | None = None
    mass_kg: float | None = None

    @classmethod
    def of(cls, record: IncidentRecord) -> "Finding":
        fields = record.model_dump(include=set(cls.__dataclass_fields__))
        return cls(**fields | {"end": record.end or math.inf})

    def overlap(self, other: "Finding") -> float:
        return max(min(self.end, other.end) - max(self.start, other.start), 0)

    def metres_from(self, other: "Finding") -> float:
        if other.latitude is None:
            return math.inf
        ground = Ground(self.latitude, self.longitude)
        return math.hypot(*ground.metres(other.latitude, other.longitude))


@dataclass(frozen=True)
class Match:
    release: Finding
    incident: Finding | None
    is_whole: bool


def matches(releases: Sequence[Finding], incidents: Sequence[Finding]) -> list[Match]:
    """Each release gets the incident that overlaps it longest.

    Of releases that overlap each other, each can only get the incidents that lie nearest to it.
    """
    found = []
    for release in releases:
        rivals = [each for each in releases if each.overlap(release)]
        own = [
            each
            for each in incidents
            if release.overlap(each)
            and min(rivals, key=lambda rival: rival.metres_from(each)) is release
        ]
        best = max(own, key=release.overlap, default=None)
        is_whole = len(own) == 1 and release.overlap(own[0]) >= 0.7 * release.overlap(release)
        found.append(Match(release, best, is_whole))
    return found


@dataclass(frozen=True)
class Score:
    releases: int
    whole: int
    named: int
    rated: int
    """How many have a rate at all."""
    within_2x: int
    in_interval: int
    width: float
    distance_m: float
    mass_ratio: float


def score(releases: Sequence[Finding], incidents: Sequence[Finding]) -> Score:
    found = matches(releases, incidents)
    pairs = [(each.release, each.incident) for each in found if each.incident]
    rated = [(true.rate_kg_h, guess) for true, guess in pairs if guess.rate_kg_h]
    widths = [guess.rate_high_kg_h / guess.rate_low_kg_h for _, guess in rated]
    distances = [true.metres_from(guess) for true, guess in pairs]
    metered_kg = sum(each.rate_kg_h * each.overlap(each) / HOUR_MS for each in releases)
    touching = [each for each in incidents if any(map(each.overlap, releases))]
    return Score(
        releases=len(releases),
        whole=sum(each.is_whole for each in found),
        named=sum(true.source == guess.source for true, guess in pairs),
        rated=len(rated),
        within_2x=sum(0.5 <= guess.rate_kg_h / true <= 2 for true, guess in rated),
        in_interval=sum(
            guess.rate_low_kg_h <= true <= guess.rate_high_kg_h for true, guess in rated
        ),
        width=median(widths + [math.inf] * (len(releases) - len(widths))),
        distance_m=median(distances + [math.inf] * (len(releases) - len(distances))),
        mass_ratio=sum(each.mass_kg or 0 for each in touching) / metered_kg,
    )
