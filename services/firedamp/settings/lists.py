"""A list may be given as text with commas, as an environment variable has to give it."""

from typing import Any

from pydantic import BeforeValidator


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


WithCommas = BeforeValidator(_split_commas)
