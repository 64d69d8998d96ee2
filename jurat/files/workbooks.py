"""The sheet of an .xlsx workbook that holds the table, as the CSV that a spreadsheet would save."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from jurat.files.layout import Layout, quoted
from jurat.files.row import SheetName
from jurat.files.tables import HEADER_LINES, find_header
from schemas.errors import BadInput

log = logging.getLogger(__name__)

UNPACKED_BYTES = 256 * 1024 * 1024
CELLS = 10_000_000
_TOO_LARGE = f"over the size limit of {UNPACKED_BYTES:,} bytes unpacked, or {CELLS:,} cells a sheet; save it as CSV"


def sheet_lines(file: str, binary: io.BufferedIOBase, name: str | None, layout: Layout) -> tuple[str, Iterator[str]]:
    """The sheet's name for messages, and a line for each row. With no `name`, just one sheet must fit the layout."""
    try:
        book = CalamineWorkbook.from_filelike(_unpacked(file, binary.read(UNPACKED_BYTES)))
        sheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
        names = [one.name for one in sheets if (one.name == name if name else one.visible == SheetVisibleEnum.Visible)]
        if len(names) > 1:
            heads = {each: list(islice(_lines(book, each), HEADER_LINES)) for each in names}
            filled = [each for each in names if heads[each]]
            names = [each for each in filled if find_header(heads[each], layout).fits] or filled
            log.info("%s: of its %d sheets, the table is looked for in %s", file, len(sheets), quoted(names))
        if len(names) != 1:
            names = names or [one.name for one in sheets]
            raise BadInput(f"{file}: choose one of the sheets {quoted(names)} as FILE.xlsx#SHEET, or save it alone")
        return SheetName(f"{file}, sheet {names[0]!r}"), _lines(book, names[0])
    except (CalamineError, zipfile.BadZipFile, KeyError, RuntimeError, ValueError):
        raise BadInput(f'{file}: an archive, but no whole workbook; save the sheet as .xlsx or "CSV UTF-8"') from None


def _unpacked(file: str, packed: bytes) -> io.BytesIO:
    """A copy with no compression, within the limits. Calamine has none, and running out of memory ends the process."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive, zipfile.ZipFile(copy := io.BytesIO(), "w") as out:
        archive.getinfo("xl/workbook.xml")
        if (size := sum(part.file_size for part in archive.infolist())) > UNPACKED_BYTES:
            raise BadInput(f"{file}: {_TOO_LARGE}")
        parts = {part.filename: archive.open(part).read(part.file_size) for part in archive.infolist()}
        shared = [len(text) for text in re.split(rb"<(?:\w+:)?si\b", parts.get("xl/sharedStrings.xml", b""))[1:]]
        for name, xml in parts.items():
            # It makes a full grid up to the last filled cell, with a copy of a shared text in each cell that has it.
            filled = re.findall(rb'\sr="([A-Z]{1,3})(\d{1,9})"[^<>/]*>', xml)
            columns = {column for column, _ in filled}
            width = max((sum((c - 64) * 26**n for n, c in enumerate(each[::-1])) for each in columns), default=0)
            uses = map(int, re.findall(rb'\st="s"[^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<', xml))
            size += sum(shared[index] for index in uses if index < len(shared))
            if size > UNPACKED_BYTES or width * max((int(row) for _, row in filled), default=0) > CELLS:
                raise BadInput(f"{file}: {_TOO_LARGE}")
            out.writestr(name, xml)
    copy.seek(0)
    return copy


def _lines(book: CalamineWorkbook, name: str) -> Iterator[str]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row, column in product(
            range(top, min(bottom + 1, len(rows))), range(left, min(right + 1, len(rows[0]) if rows else 0))
        ):
            rows[row][column] = rows[top][left]
    return (",".join('"' + _typed(cell).replace('"', '""') + '"' for cell in row) for row in rows)


def _typed(cell: Any) -> str:
    """A spreadsheet keeps the id 7 as 7.0, and shows 15 digits."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    return str(getattr(cell, "value", cell))
