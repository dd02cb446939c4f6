"""What a device sends, and the receipt that it gets back."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, StrictBool, model_validator

from firedamp_schemas.names import ChannelName

MAX_PAYLOAD_BYTES = 1_000_000
MAX_CHANNELS = 64
MAX_ROWS = 10_000
MAX_ID_LENGTH = 128

MessageId = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH)]
ReadingTime = float | str | None
"""Epoch milliseconds, epoch seconds or ISO 8601 with an offset; None for the arrival time."""


def _check_range(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError("a range must go from low to high")
    return ends


Range = Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(_check_range)]
Ranges = Annotated[dict[ChannelName, Range], Field(max_length=MAX_CHANNELS)]


class DeviceReport(BaseModel):
    """What a device may say about itself beside its readings."""

    ranges: Ranges | None = Field(
        default=None, description="The lowest and highest value that each channel can report."
    )
    faults: dict[str, str] | None = Field(
        default=None,
        max_length=MAX_CHANNELS,
        description="A sentence for each cause of trouble. Empty: all is well. Absent: no news.",
    )


class _FromDevice(DeviceReport):
    id: MessageId | None = Field(
        default=None,
        coerce_numbers_to_str=True,
        description="Asks for a receipt. Unique for the device, across reboots.",
    )
    provisional: StrictBool = Field(
        default=False,
        description="Judge these readings but do not store them: they will come again, dated.",
    )


class Reading(_FromDevice):
    """One reading. A null or NaN value drops that channel."""

    time: ReadingTime = None
    values: dict[ChannelName, float | None] = Field(max_length=MAX_CHANNELS)


class ReadingRows(_FromDevice):
    """Several readings. Each row is a time followed by one value for each channel."""

    channels: list[ChannelName] = Field(max_length=MAX_CHANNELS)
    rows: list[list[ReadingTime]] = Field(max_length=MAX_ROWS)

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if len(set(self.channels)) < len(self.channels):
            raise ValueError("a channel is listed twice")
        if any(len(row) != len(self.channels) + 1 for row in self.rows):
            raise ValueError(f"each row must hold a time and {len(self.channels)} values")
        return self


class Receipt(BaseModel):
    """The ids of messages that are on the sink's disk, which the device may now delete."""

    ids: list[MessageId]


class Status(StrEnum):
    """A device's presence, sent retained as bare text. `offline` is its last will."""

    ONLINE = "online"
    OFFLINE = "offline"
