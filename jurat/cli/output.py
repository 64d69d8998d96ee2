"""Results on standard output. Users' text is never read as markup or as a terminal's escape codes."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic_core import to_json

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(value: object) -> str:
    return "" if value is None else _CONTROL.sub("\ufffd", str(value))


def print_json(value: Any) -> None:
    print_line(to_json(value, indent=2))


def print_line(line: bytes) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """A header that ends in a space marks a column of numbers."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    heading = Text(printable(title), "bold") if title else None
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, title=heading, title_justify="left")
    for name in header:
        table.add_column(
            Text(printable(name).strip()), justify="right" if name.endswith(" ") else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)
