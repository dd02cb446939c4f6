"""Incidents: one record for each release of gas, and what people have concluded about it."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, Field

from firedamp_schemas.alarms import Severity
from firedamp_schemas.times import Timestamp
from firedamp_schemas.versions import RetainedMessage


class Verdict(StrEnum):
    LEAK = "leak"
    VENTING = "venting"
    """The gas was released on purpose."""
    TEST = "test"
    HARMLESS = "harmless"
    """The sensors saw something real that is of no concern, such as a cleaning product."""
    FALSE = "false"
    """There was no gas."""


class Sighting(BaseModel):
    """What one device saw of an incident."""

    device: str
    name: str | None = Field(default=None, description="What people call the device.")
    first_seen: Timestamp
    alarms: int = Field(description="How many leak alarms it raised.")
    channel: str | None = Field(default=None, description="The channel that rose most.")
    peak: float | None = Field(default=None, description="In the channel's own unit.")
    baseline: float | None = None


class Review(BaseModel):
    """What an operator added on one occasion. Whatever is null was left as it stood."""

    id: str = Field(description="The id of the command.")
    time: Timestamp
    author: str
    verdict: Verdict | None = None
    cause: str | None = None
    note: str | None = None
    repair: str | None = None
    repaired_at: Timestamp | None = None


class IncidentRecord(RetainedMessage):
    """One release of gas, as it is known now. Whatever is not known is null."""

    id: str
    site: str
    zone: str | None = None
    start: Timestamp = Field(description="When the gas is estimated to have begun.")
    end: Timestamp | None = Field(default=None, description="Null while the release goes on.")
    raised_at: Timestamp = Field(description="The time of the alarm that opened it.")
    severity: Severity = Field(description="The worst that its alarms have been.")
    resembles: str | None = Field(default=None, description="The gas signature that matches.")
    alarms: int = Field(description="How many leak alarms belong to it.")
    size: int = Field(description="How many devices have seen it.")
    first: str = Field(description="The device that saw the gas first.")
    sensors: list[Sighting] = Field(
        min_length=1, description="The device that saw most comes first. At most 100 are listed."
    )

    gas: str | None = Field(default=None, description="The gas that the rate and mass are of.")
    origin: Literal["listed", "unlisted", "outside", "unknown"] = Field(
        default="unknown",
        description="Whether it comes from listed equipment, from elsewhere on the site, "
        "or from outside.",
    )
    source: str | None = Field(default=None, description="The likeliest listed equipment.")
    source_probability: float | None = None
    latitude: float | None = None
    longitude: float | None = None
    region: list[tuple[float, float]] = Field(
        default=[], description="Latitudes and longitudes around where it lies with 90% chance."
    )
    rate_kg_h: float | None = None
    rate_low_kg_h: float | None = Field(default=None, description="The 90% interval's lower end.")
    rate_high_kg_h: float | None = Field(default=None, description="The 90% interval's upper end.")
    mass_kg: float | None = None

    imported: bool = Field(
        default=False, description="It was found in imported history, so nobody was alarmed."
    )
    acknowledged_at: Timestamp | None = Field(
        default=None, description="When somebody first acknowledged one of its alarms."
    )
    acknowledged_by: str | None = None
    verdict: Verdict | None = None
    cause: str | None = None
    repair: str | None = Field(default=None, description="What was done about it.")
    repaired_at: Timestamp | None = None
    reviews: list[Review] = Field(default=[], description="All that operators added, oldest first.")

    @property
    def strongest(self) -> Sighting:
        return self.sensors[0]

    @property
    def notes(self) -> list[Review]:
        return [review for review in self.reviews if review.note]
