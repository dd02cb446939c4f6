"""What each service says about itself."""

from pydantic import BaseModel, Field

from firedamp_schemas.times import Timestamp


class Health(BaseModel):
    """A service's heartbeat, published retained every few seconds."""

    service: str
    instance: str = Field(description="The service's name, with its sites if it has only some.")
    sites: list[str] = Field(description="The sites that it serves; empty for all.")
    time: Timestamp
    problems: dict[str, str] = Field(description="A sentence for each cause; empty if healthy.")
    counters: dict[str, float] = Field(description="Totals since the process started.")
    gauges: dict[str, float]
