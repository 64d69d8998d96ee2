"""Rows as validated records."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from jurat.files import cells
from jurat.files.formats import read_rows
from jurat.files.layout import Layout
from jurat.files.row import Row
from schemas.errors import BadInput
from schemas.record import Name, Record

R = TypeVar("R", bound=Record)


def layout_of(kind: type[Record], columns: Mapping[str, str] | None = None, **aliases: Sequence[str]) -> Layout:
    required = [name for name, field in kind.model_fields.items() if field.is_required()]
    return Layout({name: aliases.get(name, ()) for name in kind.model_fields}, required, columns)


def record_reader(kind: type[R]) -> Callable[[Row], R]:
    """A function that makes a row's record, or raises BadInput with its file, line and cause."""
    hints, required = get_type_hints(kind, include_extras=True), layout_of(kind).required
    converters = {name: _converter(hints[name]) for name in kind.model_fields}

    def read(row: Row) -> R:
        fields = dict.fromkeys(required, "") | row.fields if row.separator else dict(row.fields)
        for name, convert in converters.items():
            if isinstance(cell := fields.get(name), str):
                fields[name] = row.read(convert, cell, row.separator, about=name)
                if fields[name] is None:
                    del fields[name]
        return row.read(kind.admit_fields, fields)

    return read


def read_records(path: str | Path, kind: type[R], columns: Mapping[str, str] | None = None) -> Iterator[R]:
    """Each row's record, or BadInput at the first row that has none."""
    return map(record_reader(kind), read_rows(path, layout_of(kind, columns)))


def _options(hint: Any) -> list[Any]:
    """The types and literal values that an annotation allows."""
    origin = get_origin(hint)
    if hint == Name:
        return [Name]
    if origin is Annotated:
        return _options(get_args(hint)[0])
    if origin in (Union, UnionType):
        return [option for part in get_args(hint) if part is not NoneType for option in _options(part)]
    return list(get_args(hint)) if origin is Literal else [origin or hint]


def _converter(hint: Any) -> Callable[[str, str | None], Any]:
    options = _options(hint)
    if Name in options:
        return lambda text, separator: (text.strip() or None) if separator else text
    if str in options:
        return lambda text, separator: text
    words = {option.casefold(): option for option in options if isinstance(option, str)}
    is_whole = any(option is int or type(option) is int for option in options)
    if not (words or is_whole or any(kind in options for kind in (float, datetime, bool))):
        return lambda text, separator: cells.json_or_text(text) if separator else text

    def scalar(text: str, separator: str | None) -> Any:
        word = text.strip().casefold()
        if word in words or word in cells.NOTHING:
            return words.get(word)
        if words and not any(map(str.isdigit, word)):
            raise BadInput(f"{cells.shown(text)} is not one of {', '.join(words.values())}")
        if float in options or is_whole:
            return (cells.number if float in options else cells.whole_number)(text, separator)
        return cells.moment(text) if datetime in options else text.strip()

    return scalar
