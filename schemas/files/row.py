"""One record of a file, with where it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from schemas.errors import BadInput


def located(file: str, line: int, cause: object) -> BadInput:
    return BadInput(f"{file}, line {line}: {cause}")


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
        return f"{self.file}, line {self.line}"

    def error(self, cause: object) -> BadInput:
        return located(self.file, self.line, cause)
