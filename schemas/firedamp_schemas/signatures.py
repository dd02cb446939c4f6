"""Gas signatures, which nightly publishes retained on a site's `signatures` topic."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from firedamp_schemas.times import Timestamp
from firedamp_schemas.versions import RetainedMessage

_Positive = Annotated[FiniteFloat, Field(gt=0)]


class Signature(BaseModel):
    """How one type of sensor array responds to one gas. The stream service keeps its name."""

    model_config = ConfigDict(frozen=True)

    id: str = Field(min_length=1, max_length=128, description="The same from night to night.")
    model: str | None = Field(default=None, description="The sensor type in the inventory.")
    channels: list[str] = Field(min_length=2)
    noise: list[_Positive] = Field(description="Each channel's noise, in the unit of its response.")
    examples: list[list[FiniteFloat]] = Field(
        min_length=1, description="Typical responses above the baseline, one value a channel."
    )
    tolerance: _Positive = Field(description="How far from an example a match may lie.")
    exposures: int = Field(ge=1, description="How many exposures it was last learned from.")
    first_seen: Timestamp
    last_seen: Timestamp

    @model_validator(mode="after")
    def _has_one_value_a_channel(self) -> Self:
        if any(len(row) != len(self.channels) for row in [self.noise, *self.examples]):
            raise ValueError("noise and every example need one value for each channel")
        return self


class Signatures(RetainedMessage):
    """All of a site's signatures. Each message replaces the one before."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    site: str
    time: Timestamp = Field(description="The end of the history that they come from.")
    signatures: list[Signature] = Field(default=[])
