"""Rows of JSON Lines, and of JSON documents, which are read an element at a time."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache, partial
from itertools import chain, compress
from typing import Any

import ijson
from pydantic_core import from_json

from jurat.files.layout import Layout
from jurat.files.platforms import flattened, is_task
from jurat.files.row import Block, located
from jurat.files.source import CHUNK_CHARS, ROW_CHARS, TOO_LONG
from schemas import limits
from schemas.errors import BadInput

Parsed = tuple[list[int], list[Any]]
"""Some lines' numbers, and for each its value or the BadInput that says why it has none."""

_TOO_DEEP = f"nested deeper than the limit of {limits.NESTING} levels"
_HALF_A_PAIR = re.compile(r"(?<!\\)(\\\\)*\\ud[89ab]..(?=[^\\]|\\[^u]|\\u[^d]|\\ud[^c-f])", re.IGNORECASE)
"""ijson would read it as a question mark."""
_OBJECT_LINES = re.compile(r"(?=[\s\S]).*\n?(?:[^{\n]*+\n)*+")
"""A line, and those after it that open no object. ijson gives no positions, so it is fed these one by one."""
_from_json = partial(from_json, allow_inf_nan=False, cache_strings="keys")


def parse(text: str) -> Any:
    try:
        return _from_json(text)
    except ValueError as error:
        cause = str(error).replace("at line 1 column", "at column")
        raise BadInput(_TOO_DEEP if "recursion" in cause else f"not valid JSON: {cause}") from None


def line_values(chunks: Iterable[list[str]]) -> Iterator[Parsed]:
    first = 1
    for chunk in chunks:
        numbers, first = list(range(first, first + len(chunk))), first + len(chunk)
        try:
            yield numbers, list(map(_from_json, chunk))
        except ValueError:
            filled = [not line.isspace() for line in chunk]
            yield list(compress(numbers, filled)), list(map(_value_or_error, compress(chunk, filled)))


def _value_or_error(line: str) -> Any:
    try:
        return parse(line.rstrip().removesuffix(","))
    except BadInput as error:
        return error


def document_values(file: str, chunks: Iterable[list[str]]) -> Iterator[Parsed]:
    """Of an array, or values that follow one another, each with its first line. `ijson.items` has no limit of depth."""
    line, first, size = 1, 1, 0

    def pieces() -> Iterator[bytes]:
        nonlocal line, size
        for text in chain.from_iterable(map(_OBJECT_LINES.findall, map("".join, chunks))):
            if "\\u" in text and _HALF_A_PAIR.search(text):
                raise located(file, line, "not valid JSON: half of a surrogate pair")
            for at in range(0, len(text), CHUNK_CHARS):
                if size > ROW_CHARS:
                    raise located(file, first, f"{TOO_LONG}; write one record a line")
                size += len(piece := text[at : at + CHUNK_CHARS])
                yield piece.encode()
            line += text.count("\n")

    builder = ijson.ObjectBuilder()
    open_values, add, lines, values = builder.containers, builder.event, [], []
    try:
        for event, value in ijson.basic_parse(ijson.from_iter(pieces()), multiple_values=True):
            if not open_values:
                if event in ("start_array", "end_array"):
                    continue
                first, size = line, 0
            add(event, float(value) if type(value) is Decimal else value)
            if not open_values:
                lines.append(first)
                values.append(builder.value)
                if len(lines) == 256:
                    yield lines, values
                    lines, values = [], []
            elif len(open_values) > 2 * limits.NESTING:
                raise located(file, line, _TOO_DEEP)
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        raise located(file, line, f"not valid JSON: {str(error).partition(chr(10))[0][:80]}") from None
    yield lines, values


def json_blocks(file: str, parsed: Iterable[Parsed], layout: Layout) -> Iterator[Block]:
    seen: dict[str, None] = {}

    @lru_cache(maxsize=1024)
    def renamed(keys: tuple[str, ...]) -> tuple[str, ...] | BadInput:
        seen.update(dict.fromkeys(keys if layout.columns else ()))
        try:
            return tuple(layout.names(keys))
        except BadInput as error:
            return error

    for lines, values in _unwrapped(parsed, layout):
        if set(map(type, values)) == {dict}:
            present = tuple(sorted(set().union(*values)))
            if any(name == "annotations" or name.endswith(".responses.users") for name in present):
                lines, values = flattened(file, lines, values, layout)
            elif renamed(present) == present:
                yield Block(file, lines=lines, values=values, names=set(present))
                continue
        block = Block(file)
        for line, value in zip(lines, values, strict=True):
            if not isinstance(value, dict):
                block.add(line, {}, str(value) if isinstance(value, BadInput) else "not a JSON object")
            elif isinstance(names := renamed(tuple(value)), BadInput):
                block.add(line, value, str(names))
            else:
                block.names.update(names)
                block.add(line, dict(zip(names, value.values(), strict=True)))
        yield block
    if seen and (missing := [field for field in layout.missing(list(seen)) if field in layout.columns]):
        raise BadInput(f"{file}: {layout.no_column(missing[0], list(seen))}")


def _unwrapped(parsed: Iterable[Parsed], layout: Layout) -> Iterator[Parsed]:
    """A file that is only `{"votes": [...]}` stands for its one list of objects."""
    for number, (lines, values) in enumerate(parsed):
        alone = number == 0 and len(values) == 1 and isinstance(values[0], dict) and not is_task(values[0])
        wrapper = alone and layout.candidates(list(values[0])).keys().isdisjoint(layout.required or layout.fields)
        inner = values[0].values() if wrapper else ()
        lists = [value for value in inner if isinstance(value, list) and value and isinstance(value[0], dict)]
        yield (lines * len(lists[0]), lists[0]) if len(lists) == 1 else (lines, values)
