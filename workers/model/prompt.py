"""Prompts, which are Jinja files in each package's `prompts` folder, and the quoting of users' text in them."""

import re
from functools import cache
from typing import Any, NamedTuple

import jinja2
from pydantic_core import to_json

# What could open a tag, or spell one of a chat template's special tokens, such as <|im_end|> or [INST].
_MARKUP = re.compile(r"<(?![\s\d=])|\[(?=/?[A-Z][A-Z_]{3,}\])")


class Prompt(NamedTuple):
    """What stays the same goes in `system` and what varies in `user`, so that servers' prefix caches hit."""

    system: str
    user: str


def as_data(value: Any) -> str:
    """The value as one line of JSON in which nothing can close a delimiter. Templates call it as `| data`."""
    return _MARKUP.sub(lambda mark: f"\\u{ord(mark[0]):04x}", to_json(value).decode())


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("workers", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data"] = as_data
    environment.globals.clear()
    return environment.get_template(name.replace("/", "/prompts/") + ".jinja")


def render(template: str, /, **values: Any) -> str:
    """`template` is the package and the file, such as `judges/chat_user`."""
    return _template(template).render(values).strip()
