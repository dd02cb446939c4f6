"""Reads the settings from a file, the environment and flags, and names what is wrong with them."""

import difflib
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, SecretStr, ValidationError
from pydantic.fields import FieldInfo
from pydantic_settings import EnvSettingsSource, SettingsError

from firedamp.domain.errors import FiredampError, first_problem
from firedamp.settings.model import Settings

DEFAULT_FILE = Path("firedamp.toml")
# These share the prefix, but belong to the agent, the test suite and this module.
_NOT_SETTINGS = ("FIREDAMP_EDGE_", "FIREDAMP_TEST_", "FIREDAMP_CONFIG")

Tree = dict[str, Any]


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None were not given. A section's flags come as a dictionary."""
    named = config or os.environ.get("FIREDAMP_CONFIG")
    path = Path(named) if named else DEFAULT_FILE
    had_file = bool(named) or _exists(path)
    values = _from_file(path) if had_file else {}
    _merge(values, _from_environment())
    _merge(values, flags)
    try:
        return Settings.model_validate(values).loaded_from(path, had_file=had_file, flags=flags)
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "extra_forbidden":
            known = [name for name, _ in all_settings()]
            raise _unknown(".".join(map(str, problem["loc"])), known) from None
        raise FiredampError(f"bad setting {first_problem(error)}") from None


def all_settings(model: type[BaseModel] = Settings) -> Iterator[tuple[str, FieldInfo]]:
    """Each setting and section under its dotted name."""
    for name, field in model.model_fields.items():
        yield name, field
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from ((f"{name}.{inner}", info) for inner, info in all_settings(field.annotation))


def is_secret(field: FieldInfo) -> bool:
    return SecretStr in (field.annotation, *get_args(field.annotation))


def variable_for(name: str) -> str:
    return "FIREDAMP_" + name.upper().replace(".", "__")


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError as error:  # Going on without the file would drop its set points.
        raise FiredampError(f"cannot look for {path} in {Path.cwd()}: {error.strerror}") from error


def _from_file(path: Path) -> Tree:
    try:
        values = tomllib.loads(_read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise FiredampError(f"cannot read {path}: {error}") from error
    # A path in the file means the same wherever the command is run from.
    for name, field in all_settings():
        section, key = _locate(values, name)
        if is_secret(field) and f"{key}_file" in section:
            section[key] = _read_text(path.parent / str(section.pop(f"{key}_file"))).strip()
        elif Path in (field.annotation, *get_args(field.annotation)) and key in section:
            section[key] = path.parent / str(section[key])
    if isinstance(values.get("sources"), str):
        values["sources"] = path.parent / values["sources"]
    return values


def _from_environment() -> Tree:
    try:
        values = EnvSettingsSource(Settings)()
    except SettingsError as error:
        raise FiredampError(f"bad setting in the environment: {error}") from error
    known = []
    for name, field in all_settings():
        known.append(variable := variable_for(name))
        if is_secret(field):
            known.append(f"{variable}_FILE")
            if secret_file := os.environ.get(f"{variable}_FILE"):
                section, key = _locate(values, name)
                section.pop(f"{key}_file", None)
                section[key] = _read_text(Path(secret_file)).strip()
    for variable in os.environ:
        ours = variable.startswith("FIREDAMP_") and not variable.startswith(_NOT_SETTINGS)
        # What follows a double underscore is checked by its section's model.
        if ours and variable.partition("__")[0].upper() not in known:
            raise _unknown(variable, known)
    return values


def _locate(values: Tree, dotted_name: str) -> tuple[Tree, str]:
    """The section that holds a setting, and its key there."""
    *sections, key = dotted_name.split(".")
    for name in sections:
        values = values.setdefault(name, {})
        if not isinstance(values, dict):
            raise FiredampError(f"bad setting {name}: it is a section, not a value")
    return values, key


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise FiredampError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError:
        raise FiredampError(f"cannot read {path}: it is not UTF-8 text") from None


def _merge(base: Tree, overrides: Tree) -> None:
    for name, value in overrides.items():
        if isinstance(value, dict) and isinstance(base.setdefault(name, {}), dict):
            _merge(base[name], value)
        elif value is not None:
            base[name] = value


def _unknown(name: str, known: list[str]) -> FiredampError:
    hint = "".join(
        f"; did you mean {guess}?" for guess in difflib.get_close_matches(name, known, 1)
    )
    return FiredampError(f"unknown setting {name}{hint}")
