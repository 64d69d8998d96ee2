"""JSON Schema for every record, for programs in any language. `make schemas` writes it to schemas/json."""

import importlib
import json
import pkgutil
import re
from pathlib import Path

import schemas
from schemas.record import Record

FOLDER = Path(__file__).with_name("json")


def exported() -> dict[str, str]:
    """The text of each schema file, by name."""
    files = {}
    for module in pkgutil.iter_modules(schemas.__path__, "schemas."):
        for kind in vars(importlib.import_module(module.name)).values():
            if isinstance(kind, type) and issubclass(kind, Record) and kind is not Record:
                schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **kind.model_json_schema()}
                name = re.sub(r"(?<!^)(?=[A-Z])", "-", kind.__name__).lower()
                files[f"{name}.json"] = json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
    return files


if __name__ == "__main__":
    for stale in FOLDER.glob("*.json"):
        stale.unlink()
    for file_name, text in exported().items():
        (FOLDER / file_name).write_text(text, encoding="utf-8")
