"""The `[nightly]` section."""

from pydantic import BaseModel, ConfigDict


class NightlySettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
