"""The records of a file, with where they came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, repeat
from operator import itemgetter
from typing import Any

from schemas.errors import BadInput


class SheetName(str):
    """A workbook and one of its sheets, whose lines are called rows."""


def place(file: str, line: int) -> str:
    return f"{file}, {'row' if isinstance(file, SheetName) else 'line'} {line}"


def located(file: str, line: int, cause: object) -> BadInput:
    return BadInput(f"{place(file, line)}: {cause}")


@dataclass(slots=True)
class Row:
    file: str
    line: int
    fields: dict[str, Any]
    """Known columns under their field's name, others as the file spells them. Empty cells are left out."""
    separator: str | None = None
    """The table's separator, which also says that every value is text. None in JSON."""
    fault: str | None = None
    """Why this row could not be read, if it could not."""
    columns: Sequence[str] = ()
    """A table's whole header, named as in `fields`."""

    @property
    def where(self) -> str:
        return place(self.file, self.line)

    def error(self, cause: object) -> BadInput:
        return located(self.file, self.line, cause)


@dataclass(slots=True)
class Block:
    """Some rows that follow one another. A reader that works by column need make no object for each."""

    file: str
    separator: str | None = None
    columns: Sequence[str] = ()
    lines: list[int] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)
    """For each row: in JSON its fields, and in a table a cell for each column, None where that is empty."""
    faults: dict[int, str] = field(default_factory=dict)
    """By the row's index."""
    names: set[str] = field(default_factory=set)
    """Every field that some row may have."""

    def column(self, name: str) -> list[Any]:
        if self.separator:
            return list(map(itemgetter(self.columns.index(name)), self.values))
        return list(map(dict.get, self.values, repeat(name)))

    def row(self, index: int) -> Row:
        fields = self.values[index]
        if self.separator:
            fields = {name: cell for name, cell in zip(self.columns, fields) if name and cell is not None}  # noqa: B905
        return Row(self.file, self.lines[index], fields, self.separator, self.faults.get(index), self.columns)

    def rows(self) -> Iterator[Row]:
        return map(self.row, range(len(self.lines)))

    def keep(self, kept: list[bool]) -> None:
        """Drop the other rows. A fault in any row is raised, since it may be why the row is not kept."""
        for index, cause in self.faults.items():
            raise self.row(index).error(cause)
        self.lines, self.values = list(compress(self.lines, kept)), list(compress(self.values, kept))

    def add_fault(self, line: int, values: Any, cause: str) -> None:
        self.faults[len(self.lines)] = cause
        self.lines.append(line)
        self.values.append(values)
