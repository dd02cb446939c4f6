"""Writes the reference from the settings themselves: `python -m firedamp.settings.reference`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_json

from firedamp.settings.loading import is_secret
from firedamp.settings.model import Settings

PAGE = Path("docs/configuration.md")
MARKER = "<!-- Generated from here on by `python -m firedamp.settings.reference`. -->\n"


def reference() -> str:
    return "\n".join(_section("Top level", "", Settings, {}))


def _section(
    title: str, prefix: str, model: type[BaseModel], described: dict[type[BaseModel], str]
) -> Iterator[str]:
    yield f"\n## {title}\n"
    if model in described:
        yield f"The same settings as {described[model]}."
        return
    described[model] = title
    yield "| Setting | Default | Meaning |\n|---|---|---|"
    inner = []
    for name, field in model.model_fields.items():
        if nested := _model_in(field.annotation):
            inner.append((prefix + name, field, nested))
        if not nested or field.description:
            meaning = (field.description or "").replace("|", r"\|")
            secret = " Secret." if is_secret(field) else ""
            yield f"| `{field.alias or name}` | {_default(field)} | {meaning}{secret} |"
    for path, field, nested in inner:
        container = get_origin(field.annotation)
        table = f"{path}.NAME" if container is dict else path
        heading = f"`[[{table}]]`" if container in (list, tuple) else f"`[{table}]`"
        yield from _section(heading, f"{table}.", nested, described)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    if default in (None, [], {}, ()) or isinstance(default, BaseModel):
        return ""
    return f"`{to_json(default).decode()}`"


if __name__ == "__main__":
    introduction = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    PAGE.write_text(f"{introduction}{MARKER}{reference()}\n", encoding="utf-8")
