"""Reads the list of devices from a CSV or TOML file."""

import tomllib
from pathlib import Path

from pydantic import ValidationError

from firedamp.errors import FiredampError, first_problem
from firedamp.formats.sources import DEFAULT_SITE
from firedamp.inventory import DeviceProfile


def read_devices(path: Path) -> list[DeviceProfile]:
    try:
        entries = tomllib.loads(path.read_text("utf-8-sig")).get("devices", [])
        return [DeviceProfile.model_validate({"site": DEFAULT_SITE} | entry) for entry in entries]
    except ValidationError as error:
        raise FiredampError(f"{path}: {first_problem(error)}") from None
    except (OSError, ValueError) as error:
        raise FiredampError(f"{path}: {error}") from None
