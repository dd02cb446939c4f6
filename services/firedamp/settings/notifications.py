"""The `[notifications]` section."""

from pydantic import BaseModel, ConfigDict


class NotificationSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
