"""The base of every table in jurat.toml."""

import difflib
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) and cls.model_config["extra"] == "forbid" else ():
            if key not in cls.model_fields:
                raise ValueError(unknown_key(key, cls))
        return table


def unknown_key(key: str, section: type[Section]) -> str:
    close = difflib.get_close_matches(key.lower(), section.model_fields, 1)
    cure = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(section.model_fields)}"
    return f"unknown key {key[:60]!r}; {cure}"
