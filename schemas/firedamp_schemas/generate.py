"""Writes each model's JSON Schema: `python -m firedamp_schemas.generate [FOLDER]`."""

import importlib
import json
import pkgutil
import sys
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

import firedamp_schemas
from firedamp_schemas.readings import Status
from firedamp_schemas.versions import RetainedMessage


def schemas() -> dict[str, str]:
    """The text of each schema, by file name."""
    models = {
        name: member
        for module in pkgutil.iter_modules(firedamp_schemas.__path__, "firedamp_schemas.")
        for name, member in vars(importlib.import_module(module.name)).items()
        if isinstance(member, type)
        and issubclass(member, BaseModel)
        and member.__module__ == module.name
        and not name.startswith("_")
        and member is not RetainedMessage
    }
    documents = {name: model.model_json_schema() for name, model in models.items()}
    documents["Status"] = TypeAdapter(Status).json_schema()
    return {f"{name}.json": json.dumps(body, indent=2) + "\n" for name, body in documents.items()}


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else "schemas/json")
    for file_name, text in schemas().items():
        (folder / file_name).write_text(text, encoding="utf-8")
