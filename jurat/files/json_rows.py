"""Rows of JSON Lines, and of JSON documents, which are read an element at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import compress, islice
from typing import Any

from pydantic_core import from_json

from jurat.files.layout import Layout
from jurat.files.row import Block, located
from jurat.files.source import ROW_CHARS, TOO_LONG
from schemas import limits
from schemas.errors import BadInput

Parsed = tuple[list[int], list[Any]]
"""Some lines' numbers, and for each its value or the BadInput that says why it has none."""

_TOO_DEEP = f"nested deeper than the limit of {limits.NESTING} levels"
_SPACE = re.compile(r"\s*")
_ELEMENTS = 256


def _from_json(text: str) -> Any:
    return from_json(text, allow_inf_nan=False, cache_strings="keys")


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


def document_values(file: str, chunks: Iterator[list[str]]) -> Iterator[Parsed]:
    elements = _elements(file, _Window(file, chunks))
    while some := list(islice(elements, _ELEMENTS)):
        yield [line for line, _ in some], [value for _, value in some]


def _elements(file: str, window: "_Window") -> Iterator[tuple[int, Any]]:
    """Of an array, or values that follow one another over any number of lines."""
    while window.peek():
        if not window.take("["):
            yield window.value()
            continue
        while not window.take("]"):
            yield window.value()
            if not window.take(",") and window.peek() != "]":
                raise located(file, window.line, "not valid JSON: expected `,` or `]`")


def json_blocks(file: str, parsed: Iterable[Parsed], layout: Layout) -> Iterator[Block]:
    unseen, last_keys = set(layout.columns), None

    @lru_cache(maxsize=1024)
    def renamed(keys: tuple[str, ...]) -> tuple[str, ...] | BadInput:
        nonlocal last_keys
        last_keys = keys
        try:
            names = tuple(layout.names(keys))
        except BadInput as error:
            return error
        unseen.difference_update(names)
        return names

    for lines, values in _unwrapped(parsed, layout):
        if set(map(type, values)) == {dict}:
            present = tuple(sorted(set().union(*values)))
            if renamed(present) == present:
                yield Block(file, lines=lines, values=values, names=set(present))
                continue
        block = Block(file)
        for line, value in zip(lines, values, strict=True):
            if not isinstance(value, dict):
                block.add_fault(line, {}, str(value) if isinstance(value, BadInput) else "not a JSON object")
            elif isinstance(names := renamed(tuple(value)), BadInput):
                block.add_fault(line, value, str(names))
            else:
                block.names.update(names)
                block.lines.append(line)
                block.values.append(dict(zip(names, value.values(), strict=True)))
        yield block
    if unseen and last_keys is not None:
        raise BadInput(f"{file}: {layout.explain_missing(last_keys)}")


def _unwrapped(parsed: Iterable[Parsed], layout: Layout) -> Iterator[Parsed]:
    """A file that is only `{"votes": [...]}` stands for its one list of objects."""
    for number, (lines, values) in enumerate(parsed):
        alone = number == 0 and len(values) == 1 and isinstance(values[0], dict)
        wrapper = alone and layout.candidates(list(values[0])).keys().isdisjoint(layout.required or layout.fields)
        inner = values[0].values() if wrapper else ()
        lists = [value for value in inner if isinstance(value, list) and value and isinstance(value[0], dict)]
        yield (lines * len(lists[0]), lists[0]) if len(lists) == 1 else (lines, values)


class _Window:
    """The part of a document that is being read."""

    def __init__(self, file: str, chunks: Iterator[list[str]]) -> None:
        self._file, self._chunks = file, chunks
        self._text, self._at, self.line = "", 0, 1
        self._decode = json.JSONDecoder().raw_decode

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._advance(space.end() if space else self._at)
            if self._at < len(self._text) or not self._grow():
                return self._text[self._at : self._at + 1]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self._at += found
        return found

    def value(self) -> tuple[int, Any]:
        self.peek()
        while True:
            try:
                # This only finds the end. It lets in NaN and half a surrogate pair, which `parse` refuses.
                _, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                line = self.line + self._text.count("\n", self._at, error.pos)
                cut_short = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated string")
                if cut_short and len(self._text) - self._at > ROW_CHARS:
                    raise located(self._file, self.line, f"{TOO_LONG}; write one record a line") from None
                if not (cut_short and self._grow()):
                    raise located(self._file, line, f"not valid JSON: {error.msg}") from None
            except ValueError as error:
                raise located(self._file, self.line, f"not valid JSON: {error}") from None
            except RecursionError:
                raise located(self._file, self.line, _TOO_DEEP) from None
            else:
                found = self.line, _value_or_error(self._text[self._at : end])
                self._advance(end)
                return found

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _grow(self) -> bool:
        """At least double what is unread, so that a long value is parsed only a few times."""
        pieces = [self._text[self._at :]]
        wanted = len(pieces[0])
        for chunk in self._chunks:
            pieces.append("".join(chunk))
            if (wanted := wanted - len(pieces[-1])) <= 0:
                break
        self._text, self._at = "".join(pieces), 0
        return len(pieces) > 1
