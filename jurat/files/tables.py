"""Rows of CSV, as spreadsheets and people write it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from jurat.files.cells import unescape
from jurat.files.layout import Layout, quoted
from jurat.files.row import Block, Row, located
from jurat.files.source import CHUNK_CHARS, NOT_UTF8, ROW_CHARS, TOO_LONG
from schemas.errors import BadInput

HEADER_LINES = 50
"""The header is looked for this far down."""
COLUMNS = 1024

_SEPARATORS = ",;\t|"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\s]*$', re.IGNORECASE)
_RULE = " \t\xa0-=_`"
"""A row with nothing but these is empty, or a line drawn between rows."""
_BAD_QUOTE = 'a quote is not closed, or text follows it; inside a quoted cell, write a quote as ""'
_TOO_WIDE = "more cells than the header's {}; put quotes around any text that has a {!r}"


class _Header(NamedTuple):
    cells: list[str]
    separator: str
    line: int
    fits: bool = False
    """It has every required field, and is a table of at least one field."""


def table_blocks(file: str, lines: Iterator[str], layout: Layout) -> Iterator[Block]:
    csv.field_size_limit(ROW_CHARS)
    head = list(islice(lines, HEADER_LINES))
    header = find_header(head, layout)
    names = Row(file, header.line, {}).read(_names, header, layout)
    separator, width = header.separator, len(names)
    # Typed by hand as `id, text`. Elsewhere a leading space belongs to the text.
    spaced = width > 1 and all(cell.startswith(" ") for cell in header.cells[1:width])
    reader = csv.reader(chain(head[header.line :], lines), delimiter=separator, skipinitialspace=spaced, strict=True)
    block, size = Block(file, separator, names, names=set(names)), 0
    line = first = header.line + 1
    while True:
        try:
            for cells in reader:
                text = "".join(cells)
                if text.strip(_RULE) and cells != header.cells:
                    clean = len(cells) == width and "'" not in text and all(cells)
                    too_wide = not clean and "".join(cells[width:]).strip() and _TOO_WIDE.format(width, separator)
                    block.add(line, cells if clean else _tidied(cells, width), too_wide or None)
                    if (size := size + len(text) + 32) >= CHUNK_CHARS:
                        yield block
                        block, size = Block(file, separator, names, names=set(names)), 0
                line = first + reader.line_num
        except csv.Error as error:
            cause = TOO_LONG if "field limit" in str(error) else _BAD_QUOTE
            # After a quote that spans lines nobody can tell where the next row starts.
            if first + reader.line_num > line + 1:
                raise located(file, line, cause) from None
            block.add(line, _tidied([], width), cause)
            line += 1
        else:
            yield block
            return


def _tidied(cells: list[str], width: int) -> list[str | None]:
    return [unescape(cell) if cell else None for cell in cells[:width]] + [None] * (width - len(cells))


def find_header(head: list[str], layout: Layout) -> _Header:
    """The row and separator that name the most fields; of equals, the first."""
    declared = _SEP_LINE.match("".join(head[:1]))
    best, best_score = _Header([], ",", 1), (False, -1, False)
    for number, line in enumerate(head[bool(declared) :], 1 + bool(declared)):
        for separator in declared[1] if declared else _SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator))
                headers = _trimmed(cells)[: COLUMNS + 1]
                # No header is this long, and a text need not be searched for names.
                short = [header for header in headers if len(header) <= 256]
                score = (not layout.missing(short), len(layout.candidates(short)), len(headers) > 1)
                if line.strip() and score > best_score:
                    best, best_score = _Header(cells, separator, number, all(score)), score
    return best


def _trimmed(cells: list[str]) -> list[str]:
    headers = [unescape(cell.strip().strip('"').strip()) for cell in cells]
    while headers and not headers[-1]:
        headers.pop()
    return headers


def _names(header: _Header, layout: Layout) -> list[str]:
    if len(headers := _trimmed(header.cells)) > COLUMNS:
        raise BadInput(f"more columns than the limit of {COLUMNS:,}")
    if any("\0" in name for name in headers):
        raise BadInput(NOT_UTF8)
    if missing := layout.missing(headers):
        raise BadInput(layout.no_column(missing[0], headers))
    if twice := [name for name, count in Counter(headers).items() if name and count > 1]:
        raise BadInput(f"the header has {quoted(twice)} more than once; rename or remove one")
    return layout.names(headers)
