"""Checked access to the tables of a configuration file."""

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any


class ConfigError(Exception):
    """A mistake in the configuration, in one line that names the setting."""


def is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool) and math.isfinite(value)


class Options:
    """One table. A setting with no default is required; `finish` refuses what nobody asked for.

    Messages never quote a value, since it may be a password.
    """

    def __init__(self, values: object, place: str = "", shared: "Options | None" = None) -> None:
        """`shared` supplies the settings that this table leaves out."""
        if not isinstance(values, dict):
            raise ConfigError(f"{place or 'the configuration'} must be a table")
        self._values: dict[str, Any] = values
        self._prefix = place + "." if place else ""
        self._shared = shared
        self._asked: set[str] = set()
        self._children: list[Options] = []

    def __contains__(self, key: str) -> bool:
        self._asked.add(key)
        is_shared = self._shared is not None and key in self._shared
        return is_shared or key in self._values

    def names(self) -> list[str]:
        return list(self._values)

    def error(self, key: str, problem: str) -> ConfigError:
        if self._shared is not None and key not in self._values and key in self._shared:
            return self._shared.error(key, problem)
        return ConfigError(f"{self._prefix}{key} {problem}")

    def raw(self, key: str, default: object = None) -> "Any":
        if key in self and key in self._values:
            return self._values[key]
        if self._shared is not None and key in self._shared:
            return self._shared.raw(key)
        if default is None:
            raise self.error(key, "is missing")
        return default

    def text(self, key: str, default: str | None = None) -> str:
        value = self.raw(key, default)
        if not isinstance(value, str):
            raise self.error(key, "must be text in quotes")
        return value

    def flag(self, key: str, default: bool) -> bool:
        value = self.raw(key, default)
        if not isinstance(value, bool):
            raise self.error(key, "must be true or false")
        return value

    def number(
        self, key: str, default: float | None = None, low: float = -1e30, high: float = 1e30
    ) -> float:
        value: float = self.raw(key, default)
        if not is_number(value):
            raise self.error(key, "must be a number")
        if value < low:
            raise self.error(key, f"must be at least {low}")
        if value > high:
            raise self.error(key, f"must be at most {high}")
        return value

    def integer(self, key: str, default: int | None = None, low: int = 0, high: int = 65535) -> int:
        value = self.number(key, default, low, high)
        if not isinstance(value, int):
            raise self.error(key, "must be a whole number")
        return value

    def milliseconds(self, key: str, default_s: float, low_s: float = 0) -> int:
        """A setting that is written in seconds, up to a day."""
        return round(1000 * self.number(key, default_s, low_s, 86400))

    def choice(self, key: str, choices: "Iterable[str]", default: str | None = None) -> str:
        value = self.text(key, default)
        if value not in choices:
            raise self.error(key, "must be one of " + ", ".join(sorted(choices)))
        return value

    def span(self, key: str) -> tuple[float, float]:
        value = self.raw(key)
        is_pair = isinstance(value, list) and len(value) == 2 and all(map(is_number, value))
        if not is_pair or value[0] >= value[1]:
            raise self.error(key, "must be [low, high], with low below high")
        return value[0], value[1]

    def table(self, key: str) -> "Options":
        self._children.append(Options(self.raw(key, {}), self._prefix + key))
        return self._children[-1]

    def tables(self, key: str, inherit: bool = False) -> "list[Options]":
        """With `inherit`, each takes the settings that it leaves out from this table."""
        entries = self.raw(key, [])
        if not isinstance(entries, list):
            raise self.error(key, f"must be a list of tables: in TOML, write [[{key}]]")
        tables = [
            Options(each, f"{self._prefix}{key}[{number}]", self if inherit else None)
            for number, each in enumerate(entries, 1)
        ]
        self._children += tables
        return tables

    def finish(self) -> None:
        for key in self._values:
            if key not in self._asked:
                known = ", ".join(sorted(self._asked))
                raise self.error(key, f"is not a setting here; these are: {known}")
        for child in self._children:
            child.finish()
