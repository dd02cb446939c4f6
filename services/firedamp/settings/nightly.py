"""The `[nightly]` section."""

from datetime import time
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr


def _grafana_url(url: str) -> str:
    parts = urlsplit(url)
    if "@" in url or parts.query:
        raise ValueError("a login does not belong in the address; use grafana_token")
    if parts.scheme not in {"http", "https"} or not parts.hostname or parts.port == 0:
        raise ValueError("expected http://HOST:PORT or https://...")
    return url.rstrip("/")


def _without_offset(at: time) -> time:
    if at.utcoffset():
        raise ValueError("give the time in UTC, such as 02:00")
    return at


class NightlySettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    at: Annotated[time, AfterValidator(_without_offset)] = Field(
        default=time(2), description="When, in UTC, to analyse the days up to the last midnight."
    )
    window_days: int = Field(default=7, ge=1, le=90, description="How many days each run reads.")
    catch_up_days: int = Field(
        default=14, ge=0, le=366, description="How far back missed nights and late readings count."
    )
    pipeline: str = Field(
        default="fingerprint", description="What proposes the gases, as for `firedamp cluster`."
    )
    tolerance: float = Field(
        default=0.3,
        gt=0,
        le=2,
        description="How far patterns of one gas may differ: at 0.3, by about 30% a channel.",
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="Fixes every random choice.")
    scheduler: str | None = Field(
        default=None, description="A Dask scheduler, as `tcp://HOST:PORT`, to compute on."
    )
    grafana_url: Annotated[str, AfterValidator(_grafana_url)] | None = Field(
        default=None, description="Mark each run on the dashboards of this Grafana."
    )
    grafana_token: SecretStr | None = Field(
        default=None, description="A service account's token, with the Editor role."
    )
    grafana_username: str | None = Field(default=None, description="A login, if not a token.")
    grafana_password: SecretStr | None = Field(default=None, description="Its password.")
