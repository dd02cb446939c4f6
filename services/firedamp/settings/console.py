"""The `[console]` section."""

from pydantic import BaseModel, ConfigDict, Field, SecretStr


class ConsoleSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    host: str = Field(
        default="127.0.0.1", description="Where it listens. Beyond loopback it needs a password."
    )
    port: int = Field(default=8470, ge=0, le=65_535, description="Its port; 0 takes any free one.")
    password: SecretStr | None = Field(
        default=None, description="The operators' password. Each signs in under their own name."
    )
    session_days: float = Field(default=30, gt=0, le=400, description="How long a sign-in lasts.")
