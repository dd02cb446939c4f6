"""What a clustering method is asked for."""

from dataclasses import dataclass

from firedamp.analysis.constraints import Constraints


@dataclass(frozen=True)
class Request:
    clusters: int
    """0 for a method that finds the count by itself."""
    seed: int
    constraints: Constraints
    min_size: int | None = None
