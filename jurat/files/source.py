"""A file or standard input as bytes, and as lines of text."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from jurat.files.row import located
from schemas.errors import BadInput

ROW_CHARS = 4 * 1024 * 1024
"""The longest line, cell or element of a JSON array."""
CHUNK_CHARS = 32 * 1024
"""With more, a chunk's rows live long enough for the garbage collector to visit them again and again."""
NOT_UTF8 = 'not UTF-8 text; save it as UTF-8 (in a spreadsheet, "CSV UTF-8")'
TOO_LONG = f"too large: over the size limit of {ROW_CHARS:,} characters for one row"


def name_of(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def short_names(paths: Sequence[str]) -> list[str]:
    """A different name for each file: its stem, or its whole path where stems are alike."""
    stems = [Path(name_of(path).removesuffix(".gz")).stem for path in paths]
    return stems if len({stem.casefold() for stem in stems}) == len(stems) else list(map(name_of, paths))


@contextmanager
def opened(path: str | Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    try:
        with open(sys.stdin.fileno() if str(path) == "-" else path, "rb", closefd=str(path) != "-") as raw:
            yield gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"{name_of(path)}: the compressed data is damaged or cut short ({error})") from None
    except OSError as error:
        raise BadInput(f"{name_of(path)}: {error.strerror}") from None


def read_chunks(file: str, binary: Any) -> Iterator[list[str]]:
    """Lines with their endings, about CHUNK_CHARS at a time. One over ROW_CHARS is cut there, and ends its chunk."""
    count = size = 0
    chunk: list[str] = []
    try:
        for line in iter(partial(io.TextIOWrapper(binary, "utf-8-sig", newline="").readline, ROW_CHARS), ""):
            chunk.append(line)
            if (size := size + len(line)) >= CHUNK_CHARS:
                yield chunk
                count, chunk, size = count + len(chunk), [], 0
    except UnicodeDecodeError as error:
        raise located(file, count + len(chunk) + 1 + error.object.count(b"\n", 0, error.start), NOT_UTF8) from None
    if chunk:
        yield chunk


def whole_lines(file: str, chunks: Iterator[list[str]]) -> Iterator[list[str]]:
    """The chunks, up to a line that is over the limit."""
    count = 0
    for chunk in chunks:
        count += len(chunk)
        if len(chunk[-1]) >= ROW_CHARS:
            raise located(file, count, TOO_LONG)
        yield chunk
