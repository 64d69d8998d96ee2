"""Rows of JSON Lines, and of JSON documents, which are read an element at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

from pydantic_core import from_json

from schemas import limits
from schemas.errors import BadInput
from schemas.files.layout import Layout
from schemas.files.row import Row, located
from schemas.files.source import ROW_CHARS, TOO_LONG

Parsed = tuple[int, Any]
"""A line's number, and its value or the BadInput that says why it has none."""

_TOO_DEEP = f"nested deeper than the limit of {limits.NESTING} levels"
_SPACE = re.compile(r"\s*")
_CHUNK_CHARS = 64 * 1024
_KEY_SETS = 1024


def parse(text: str) -> Any:
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        cause = str(error).replace("at line 1 column", "at column")
        raise BadInput(_TOO_DEEP if "recursion" in cause else f"not valid JSON: {cause}") from None


def line_values(file: str, lines: Iterable[str]) -> Iterator[Parsed]:
    for number, line in enumerate(lines, 1):
        if len(line) >= ROW_CHARS:
            raise located(file, number, TOO_LONG)
        if not line.isspace():
            try:
                yield number, parse(line.rstrip("\r\n,"))
            except BadInput as error:
                yield number, error


def document_values(file: str, lines: Iterator[str]) -> Iterator[Parsed]:
    """The elements of an array, or values that follow one another over any number of lines."""
    window = _Window(file, lines)
    while window.peek():
        if not window.take("["):
            yield window.value()
            continue
        while not window.take("]"):
            yield window.value()
            if not window.take(",") and window.peek() != "]":
                raise located(file, window.line, "not valid JSON: expected `,` or `]`")


def json_rows(file: str, values: Iterable[Parsed], layout: Layout) -> Iterator[Row]:
    renames: dict[tuple[str, ...], list[str] | None] = {}
    unseen, keys = set(layout.columns), None
    for line, value in _unwrapped(values, layout):
        if type(value) is not dict:
            yield Row(file, line, {}, None, str(value) if isinstance(value, BadInput) else "not a JSON object")
            continue
        keys = tuple(value)
        if keys not in renames:
            if len(renames) >= _KEY_SETS:
                renames.clear()
            try:
                renamed = layout.names(keys)
            except BadInput as error:
                yield Row(file, line, value, None, str(error))
                continue
            renames[keys] = None if tuple(renamed) == keys else renamed
            unseen.difference_update(renamed)
        names = renames[keys]
        yield Row(file, line, dict(zip(names, value.values(), strict=True)) if names else value)
    if unseen and keys is not None:
        raise BadInput(f"{file}: {layout.explain_missing(keys)}")


def _unwrapped(values: Iterable[Parsed], layout: Layout) -> Iterator[Parsed]:
    """A file that is only `{"votes": [...]}` stands for its one list of objects."""
    rest = iter(values)
    for line, first in rest:
        inner = first.values() if isinstance(first, dict) and not layout.candidates(list(first)) else ()
        lists = [value for value in inner if isinstance(value, list) and value and isinstance(value[0], dict)]
        yield from ((line, value) for value in (lists[0] if len(lists) == 1 else [first]))
        break
    yield from rest


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


class _Window:
    """The part of a document that is being read."""

    def __init__(self, file: str, lines: Iterator[str]) -> None:
        self._file, self._lines = file, lines
        self._text, self._at, self.line = "", 0, 1
        self._decode = json.JSONDecoder(parse_constant=_refuse_constant).raw_decode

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

    def value(self) -> Parsed:
        self.peek()
        while True:
            try:
                value, end = self._decode(self._text, self._at)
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
                line = self.line
                self._advance(end)
                return line, value

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _grow(self) -> bool:
        """At least double what is unread, so that a long value is parsed only a few times."""
        pieces = [self._text[self._at :]]
        wanted = max(_CHUNK_CHARS, len(pieces[0]))
        for line in self._lines:
            pieces.append(line)
            if (wanted := wanted - len(line)) <= 0:
                break
        self._text, self._at = "".join(pieces), 0
        return len(pieces) > 1
