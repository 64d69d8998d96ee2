"""A file or standard input as lines of text."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO

from jurat.files.row import located
from schemas.errors import BadInput

ROW_CHARS = 4 * 1024 * 1024
"""The longest line, cell or element of a JSON array."""
CHUNK_CHARS = 32 * 1024
"""With more, a chunk's rows live long enough for the garbage collector to visit them again and again."""
NOT_UTF8 = 'not UTF-8 text; save it as UTF-8 (in a spreadsheet, "CSV UTF-8")'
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


def short_names(paths: Sequence[str]) -> list[str]:
    """A different name for each file: its stem, or its whole path where stems are alike."""
    stems = [Path(name_of(path).removesuffix(".gz")).stem for path in paths]
    return stems if len({stem.casefold() for stem in stems}) == len(stems) else list(map(name_of, paths))


def read_chunks(path: str | Path) -> Iterator[list[str]]:
    """Lines with their endings, about CHUNK_CHARS at a time.

    A line over ROW_CHARS comes in pieces of that length, each the last of its chunk.
    """
    name, count, size = name_of(path), 0, 0
    chunk: list[str] = []
    try:
        with ExitStack() as stack:
            source = sys.stdin.fileno() if str(path) == "-" else path
            raw = stack.enter_context(open(source, "rb", closefd=str(path) != "-"))
            start = raw.peek(4)[:4]
            if start in _NOT_TEXT:
                raise BadInput(f"{name}: {_NOT_TEXT[start]}")
            binary: IO[bytes] | gzip.GzipFile = gzip.GzipFile(fileobj=raw) if start.startswith(_GZIP) else raw
            text = stack.enter_context(io.TextIOWrapper(binary, encoding="utf-8-sig", newline=""))
            for line in iter(partial(text.readline, ROW_CHARS), ""):
                chunk.append(line)
                if (size := size + len(line)) >= CHUNK_CHARS:
                    yield chunk
                    count, chunk, size = count + len(chunk), [], 0
            if chunk:
                yield chunk
    except UnicodeDecodeError as error:
        number = count + len(chunk) + 1 + error.object.count(b"\n", 0, error.start)
        raise located(name, number, NOT_UTF8) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise located(name, count + len(chunk) + 1, f"the gzip data is damaged or cut short ({error})") from None
    except OSError as error:
        raise BadInput(f"{name}: {error.strerror}") from None


def whole_lines(file: str, chunks: Iterable[list[str]]) -> Iterator[list[str]]:
    """The chunks, up to a line that is over the limit."""
    count = 0
    for chunk in chunks:
        count += len(chunk)
        if len(chunk[-1]) >= ROW_CHARS:
            raise located(file, count, TOO_LONG)
        yield chunk
