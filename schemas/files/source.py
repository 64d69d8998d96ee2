"""A file or standard input as lines of text."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO

from schemas.errors import BadInput
from schemas.files.row import located

ROW_CHARS = 4 * 1024 * 1024
"""The longest line, cell or element of a JSON array."""
TOO_LONG = f"too large: over the size limit of {ROW_CHARS:,} characters for one row"

_GZIP = b"\x1f\x8b"
_SPREADSHEET = 'a spreadsheet workbook or an archive, not text; save the sheet as "CSV UTF-8"'
_NOT_TEXT = {
    b"PK\x03\x04": f"this is an .xlsx or .zip file: {_SPREADSHEET}",
    b"\xd0\xcf\x11\xe0": f"this is an .xls file: {_SPREADSHEET}",
    b"PAR1": "this is a Parquet file; export it as JSON Lines or CSV",
}


def name_of(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def read_lines(path: str | Path) -> Iterator[str]:
    """Lines with their endings. One over ROW_CHARS comes in pieces, each but the last of exactly that length."""
    name, count = name_of(path), 0
    try:
        with ExitStack() as stack:
            source = sys.stdin.fileno() if str(path) == "-" else path
            raw = stack.enter_context(open(source, "rb", closefd=str(path) != "-"))
            start = raw.peek(4)[:4]
            if start in _NOT_TEXT:
                raise BadInput(f"{name}: {_NOT_TEXT[start]}")
            binary: IO[bytes] | gzip.GzipFile = gzip.GzipFile(fileobj=raw) if start.startswith(_GZIP) else raw
            text = stack.enter_context(io.TextIOWrapper(binary, encoding="utf-8-sig", newline=""))
            for count, line in enumerate(iter(partial(text.readline, ROW_CHARS), ""), 1):  # noqa: B007
                yield line
    except UnicodeDecodeError as error:
        number = count + 1 + error.object.count(b"\n", 0, error.start)
        raise located(name, number, 'not UTF-8 text; save it as UTF-8 (in a spreadsheet, "CSV UTF-8")') from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise located(name, count + 1, f"the gzip data is damaged or cut short ({error})") from None
    except OSError as error:
        raise BadInput(f"{name}: {error.strerror}") from None
