"""The rows of a file in any of the three formats."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from jurat.files.json_rows import document_values, json_blocks, line_values
from jurat.files.layout import Layout
from jurat.files.row import Block, Row
from jurat.files.source import name_of, read_chunks, whole_lines
from jurat.files.tables import table_blocks

_OPENS_DOCUMENT = re.compile(r'\s*(\[\s*(\{|\]|$)|\{\s*("[^"]*"\s*:\s*\[\s*)?$)')
_OPENS_OBJECT = re.compile(r'\s*\{\s*["}]')


def try_blocks(path: str | Path, layout: Layout) -> Iterator[Block]:
    """Raises BadInput only where the rest of the file cannot be read."""
    file, rest = name_of(path), read_chunks(path)
    head = list(islice(rest, 1))
    first = next((line for chunk in head for line in chunk if not line.isspace()), "")
    chunks = chain(head, rest)
    if _OPENS_DOCUMENT.match(first):
        return json_blocks(file, document_values(file, chunks), layout)
    suffix = Path(file.lower().removesuffix(".gz")).suffix
    if not first or _OPENS_OBJECT.match(first) or suffix in (".jsonl", ".ndjson", ".json"):
        return json_blocks(file, line_values(whole_lines(file, chunks)), layout)
    return table_blocks(file, chain.from_iterable(whole_lines(file, chunks)), layout)


def try_rows(path: str | Path, layout: Layout) -> Iterator[Row]:
    """Every row, those with a `fault` too."""
    return chain.from_iterable(map(Block.rows, try_blocks(path, layout)))


def read_rows(path: str | Path, layout: Layout) -> Iterator[Row]:
    """Every row, or BadInput at the first that cannot be read."""
    for row in try_rows(path, layout):
        if row.fault:
            raise row.error(row.fault)
        yield row
