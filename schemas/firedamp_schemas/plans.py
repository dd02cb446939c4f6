"""A site's plan: where its sensors and equipment stand, and the wind that blows over them."""

from pydantic import BaseModel, Field

from firedamp_schemas.times import Timestamp
from firedamp_schemas.versions import RetainedMessage


class PlannedSensor(BaseModel):
    device: str
    latitude: float
    longitude: float


class PlannedSource(BaseModel):
    source: str
    latitude: float
    longitude: float
    coverage: dict[str, float] = Field(
        default={},
        description="By gas, the share of the last 30 days' time in which the sensors could have "
        "seen a leak of 1 kg/h from it.",
    )


class SitePlan(RetainedMessage):
    site: str
    time: Timestamp | None = Field(default=None, description="The last minute with readings.")
    sensors: list[PlannedSensor] = Field(min_length=1)
    sources: list[PlannedSource] = Field(default=[])
    wind_speed: float | None = Field(default=None, description="In m/s, at the sensors' height.")
    wind_direction: float | None = Field(
        default=None, description="Degrees clockwise from north, where the vane says it blows from."
    )
    vane_error: float = Field(
        default=0, description="The degrees that past releases suggest should be added to that."
    )
