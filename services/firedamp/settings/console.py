"""The `[console]` section."""

from pydantic import BaseModel, ConfigDict


class ConsoleSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
