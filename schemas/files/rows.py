"""The rows of a file in any of the three formats."""

import re
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path

from schemas.files.json_rows import document_values, json_rows, line_values
from schemas.files.layout import Layout
from schemas.files.row import Row
from schemas.files.source import name_of, read_lines
from schemas.files.tables import table_rows

_OPENS_DOCUMENT = re.compile(r'\s*(\[\s*(\{|\]|$)|\{\s*("[^"]*"\s*:\s*\[\s*)?$)')
_OPENS_OBJECT = re.compile(r'\s*\{\s*["}]')


def try_rows(path: str | Path, layout: Layout) -> Iterator[Row]:
    """Every row, those with a `fault` too. Raises BadInput only where the rest of the file cannot be read."""
    file, lines = name_of(path), read_lines(path)
    for blank, first in enumerate(lines):  # noqa: B007
        if not first.isspace():
            break
    else:
        return iter(())
    lines = chain(repeat("\n", blank), [first], lines)
    suffix = Path(file.lower().removesuffix(".gz")).suffix
    if _OPENS_DOCUMENT.match(first):
        return json_rows(file, document_values(file, lines), layout)
    if _OPENS_OBJECT.match(first) or suffix in (".jsonl", ".ndjson", ".json"):
        return json_rows(file, line_values(file, lines), layout)
    return table_rows(file, lines, layout)


def read_rows(path: str | Path, layout: Layout) -> Iterator[Row]:
    """Every row, or BadInput at the first that cannot be read."""
    for row in try_rows(path, layout):
        if row.fault:
            raise row.error(row.fault)
        yield row
