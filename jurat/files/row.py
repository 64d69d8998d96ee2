"""The records of a file, with where they came from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, repeat
from operator import itemgetter
from typing import Any, TypeVar

from schemas.errors import BadInput

T = TypeVar("T")


class SheetName(str):
    """A workbook and one of its sheets, whose lines are called rows."""


def located(file: str, line: int, cause: object) -> BadInput:
    return Row(file, line, {}).error(cause)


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
        return f"{self.file}, {'row' if isinstance(self.file, SheetName) else 'line'} {self.line}"

    def error(self, cause: object) -> BadInput:
        return BadInput(f"{self.where}: {cause}")

    def read(self, convert: Callable[..., T], *values: Any, about: str = "") -> T:
        """`convert(*values)`. Its BadInput is raised with this row's place, and the column that it is `about`."""
        try:
            return convert(*values)
        except BadInput as error:
            raise self.error(f"{about}: {error}" if about else error) from None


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
        if self.separator and None not in fields and all(self.columns):
            fields = dict(zip(self.columns, fields))  # noqa: B905
        elif self.separator:
            fields = {name: cell for name, cell in zip(self.columns, fields) if name and cell is not None}  # noqa: B905
        return Row(self.file, self.lines[index], fields, self.separator, self.faults.get(index), self.columns)

    def rows(self) -> Iterator[Row]:
        return map(self.row, range(len(self.lines)))

    def keep(self, kept: list[bool]) -> None:
        """Drop the other rows. A fault in any row is raised, since it may be why the row is not kept."""
        for index, cause in self.faults.items():
            raise self.row(index).error(cause)
        self.lines, self.values = list(compress(self.lines, kept)), list(compress(self.values, kept))

    def add(self, line: int, values: Any, fault: str | None = None) -> None:
        if fault:
            self.faults[len(self.lines)] = fault
        self.lines.append(line)
        self.values.append(values)
