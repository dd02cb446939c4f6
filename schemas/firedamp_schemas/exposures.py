"""The gas behind an earlier leak alarm, as a command gives it to the stream service."""

from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat


class ChannelPeak(BaseModel, frozen=True):
    """How far one channel went, in its own unit."""

    baseline: FiniteFloat
    peak: FiniteFloat


class PastExposure(BaseModel, frozen=True):
    """The figures come from the alarm's events."""

    channels: dict[str, ChannelPeak] = Field(min_length=1)
    duration_s: Annotated[FiniteFloat, Field(ge=0)]
    signature: str | None = None
