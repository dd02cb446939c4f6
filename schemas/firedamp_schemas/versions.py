"""The versions of the messages that a broker retains, and the steps between them.

A retained message outlives the release that sent it, and some are also kept whole in the store and
in stream's file. Each is brought up to date as it is read, wherever it comes from.
"""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, Field, ValidationInfo, model_validator

STEPS: dict[str, list[Callable[[dict[str, Any]], None]]] = {
    "AlarmEvent": [],
    "DeviceState": [],
    "Health": [],
    "IncidentRecord": [],
    "Signatures": [],
    "SitePlan": [],
}
"""By message. The first step turns the fields of version 1 into those of version 2, in place.

Other programs read these messages too, so a step may fill new fields in, but never takes one away.
"""


class RetainedMessage(BaseModel):
    format: int = Field(
        default=1,
        ge=1,
        exclude_if=lambda version: version == 1,
        description="The version of this message's form. One that gives none is of version 1.",
    )

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, fields: Any, info: ValidationInfo) -> Any:
        if not ((steps := STEPS[cls.__name__]) and isinstance(fields, dict)):
            return fields
        present = len(steps) + 1
        version = fields.get("format", 1 if info.mode == "json" else present)
        if not (isinstance(version, int) and 1 <= version <= present):
            return fields  # A later version only adds fields, and a bad one is refused as usual.
        for step in steps[version - 1 :]:
            step(fields)
        return fields | {"format": present}
