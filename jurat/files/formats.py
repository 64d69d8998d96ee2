"""Tells a file's format from its content, and reads its rows."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from jurat.files.json_rows import document_values, json_blocks, line_values
from jurat.files.layout import Layout
from jurat.files.platforms import accepted_work
from jurat.files.row import Block, Row
from jurat.files.source import name_of, opened, read_chunks, whole_lines
from jurat.files.tables import table_blocks
from jurat.files.workbooks import sheet_lines
from schemas.errors import BadInput

_OPENS_DOCUMENT = re.compile(r'\s*(\[\s*(\{|\]|$)|\{\s*("[^"]*"\s*:\s*\[\s*)?$)')
_OPENS_OBJECT = re.compile(r'\s*\{\s*["}]')
_NAMES_SHEET = re.compile(r"(.*\.xls[xm])#(.+)", re.IGNORECASE)
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "this is an .xls file, or a workbook with a password; save it as .xlsx, with none",
    b"PAR1": "this is a Parquet file; export it as JSON Lines or CSV",
}


def try_blocks(path: str | Path, layout: Layout) -> Iterator[Block]:
    """Raises BadInput only where the rest of the file cannot be read."""
    named = None if Path(path).exists() else _NAMES_SHEET.fullmatch(str(path))
    path, sheet = named.groups() if named else (path, None)
    with opened(path) as binary:
        file, start = name_of(path), binary.peek(4)[:4]
        if start in _UNREAD:
            raise BadInput(f"{file}: {_UNREAD[start]}")
        if start == b"PK\x03\x04":
            blocks = table_blocks(*sheet_lines(file, binary, sheet, layout), layout)
        else:
            blocks = _text_blocks(file, read_chunks(file, binary), layout)
        yield from accepted_work(blocks, layout) if "work_status" in layout.fields else blocks


def _text_blocks(file: str, chunks: Iterator[list[str]], layout: Layout) -> Iterator[Block]:
    head = list(islice(chunks, 1))
    first = next((line for chunk in head for line in chunk if not line.isspace()), "")
    chunks = chain(head, chunks)
    if _OPENS_DOCUMENT.match(first):
        return json_blocks(file, document_values(file, chunks), layout)
    if not first or _OPENS_OBJECT.match(first) or re.search(r"\.(jsonl|ndjson|json)(\.gz)?$", file.lower()):
        return json_blocks(file, line_values(whole_lines(file, chunks)), layout)
    return table_blocks(file, chain.from_iterable(whole_lines(file, chunks)), layout)


def read_rows(path: str | Path, layout: Layout, *, faulty: bool = False) -> Iterator[Row]:
    """Every row, or BadInput at the first that cannot be read. With `faulty`, such a row comes with its `fault`."""
    for row in chain.from_iterable(map(Block.rows, try_blocks(path, layout))):
        if row.fault and not faulty:
            raise row.error(row.fault)
        yield row
