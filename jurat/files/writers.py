"""JSON Lines, JSON and spreadsheet-safe CSV."""

import csv
import gzip
import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from pydantic import BaseModel
from pydantic_core import to_json

from jurat.files.cells import escape
from schemas.errors import BadInput

Writable = Mapping[str, Any] | BaseModel


def write_csv(out: IO[str], rows: Iterable[Writable], header: Sequence[str], separator: str = ",") -> int:
    """No cell can run as a formula, and `read_rows` gives back each text as it was."""
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    out.write("\ufeff")
    # Every text is quoted, so that a spreadsheet that splits on another separator cannot start a cell inside one.
    writer = csv.writer(out, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(escape, header))
    count = 0
    for count, row in enumerate(rows, 1):  # noqa: B007
        fields = dict(row)
        writer.writerow([_cell(fields.get(name)) for name in header])
    return count


def write_rows(path: str | Path, rows: Iterable[Writable], header: Sequence[str], *, as_csv: bool = False) -> int:
    """Write the format that the name ends in, JSON Lines by default, and return the count. `header` is for CSV."""
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xls", ".ods"):
        raise BadInput(f"{path}: Jurat writes no workbooks; name it .csv, which spreadsheets open")
    with _created(path) as out:
        if as_csv or suffix in (".csv", ".tsv"):
            return write_csv(out, rows, header, "\t" if suffix == ".tsv" else ",")
        return _write_json(out, rows, *(("[\n", ",\n", "\n]\n") if suffix == ".json" else ("", "\n", "\n")))


def _write_json(out: IO[str], rows: Iterable[Writable], start: str, between: str, end: str) -> int:
    count = 0
    out.write(start)
    for count, row in enumerate(rows, 1):
        out.write(f"{between if count > 1 else ''}{to_json(row).decode()}")
    out.write(end if count or start else "")
    return count


def _cell(value: Any) -> str | float:
    if value is None or isinstance(value, str):
        return escape(value or "")
    if isinstance(value, datetime):
        return value.isoformat()
    return value if type(value) in (int, float) else to_json(value).decode()


@contextmanager
def _created(path: str | Path) -> Iterator[IO[str]]:
    """A file that takes its name only once it is whole, so that a failure leaves the old one."""
    if str(path) == "-":
        yield sys.stdout
        return
    target = Path(path)
    # A pipe or a device is written in place.
    in_place = target.exists() and not target.is_file()
    partial = target if in_place else target.resolve().with_name(f".{uuid4().hex}.partial")
    try:
        raw = partial.open("wb")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    try:
        binary = gzip.GzipFile(target.name, "wb", fileobj=raw) if target.suffix.lower() == ".gz" else raw
        with raw, io.TextIOWrapper(binary, encoding="utf-8", newline="") as out:
            if not in_place and target.exists():
                partial.chmod(target.stat().st_mode)
            yield out
        if not in_place:
            partial.replace(target.resolve())
    finally:
        if not in_place:
            partial.unlink(missing_ok=True)
