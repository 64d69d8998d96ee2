import zipfile
from datetime import UTC, datetime

import pytest
import xlsxwriter

from jurat.files import read_explanations, workbooks
from schemas.errors import BadInput
from tests.support.panels import read_labels

LABELS = [["id", "ana", "bo"], [7, True, "Fail"], ["007", None, False]]


@pytest.fixture
def book(tmp_path):
    def write(edit=lambda sheet: None, **sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yyyy"}) as workbook:
            for name, rows in sheets.items():
                sheet = workbook.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
            edit(sheet)
        return tmp_path / "book.xlsx"

    return write


def marks(path):
    return [(one.item_id, one.rater, one.label) for one in read_labels(path)]


def test_the_table_is_found_among_other_sheets_and_below_a_title(book):
    path = book(
        lambda sheet: sheet.merge_range("B1:D1", "Week 3"),
        Instructions=[["Mark each text."]],
        Empty=[],
        Labels=[[], [], *([None, *row] for row in LABELS)],
    )
    assert marks(path) == [("7", "ana", "pass"), ("7", "bo", "fail"), ("007", "bo", "fail")]


def test_of_two_sheets_that_fit_the_user_names_one(book):
    path = book(March=LABELS, April=[["id", "cy"], [8, "pass"]])

    with pytest.raises(BadInput, match=r"choose one of the sheets 'March', 'April' as FILE.xlsx#SHEET"):
        marks(path)
    assert marks(f"{path}#April") == [("8", "cy", "pass")]
    with pytest.raises(BadInput, match="choose one of the sheets 'March', 'April'"):
        marks(f"{path}#May")


def test_a_merged_cell_is_in_each_of_its_rows(book):
    rows = [["id", "rater", "label"], [None, "ana", 4], [None, "bo", 5]]
    assert marks(book(lambda sheet: sheet.merge_range("A2:A3", "a"), One=rows)) == [("a", "ana", 4), ("a", "bo", 5)]


def test_texts_numbers_and_dates_are_read_as_they_show(book):
    day = datetime(2024, 2, 1)  # noqa: DTZ001
    rows = [["id", "text", "added_at", "price"], [123456789012, 'Says "é",\ntwice ', day, 0.1 + 0.2]]
    ((_, _, found),) = read_explanations(book(One=rows))

    assert (found.id, found.text, found.context) == ("123456789012", 'Says "é",\ntwice ', {"price": "0.3"})
    assert found.item_added_at == day.replace(tzinfo=UTC)


def test_a_message_names_the_sheet_and_its_row(book):
    rows = [[], ["id", "text", "label"], [1, "Two\nlines", "pass"], [], [2, "B"]]
    path = book(lambda sheet: sheet.write_formula("C5", "=1/0", None, "#DIV/0!"), Labels=rows)

    with pytest.raises(BadInput, match=r"book.xlsx, sheet 'Labels', row 5: label: '#DIV/0!'"):
        marks(path)


def test_a_small_file_that_would_fill_the_memory_is_refused(book, monkeypatch):
    monkeypatch.setattr(workbooks, "UNPACKED_BYTES", 1_000_000)
    with pytest.raises(BadInput, match="over the size limit"):
        marks(book(lambda sheet: sheet.write("XFD1048576", 1), Sparse=LABELS))
    with pytest.raises(BadInput, match="over the size limit"):
        marks(book(Repeated=[["x" * 30_000]] * 40))
    with zipfile.ZipFile(path := book(Padded=LABELS), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 1_000_000)
    with pytest.raises(BadInput, match="over the size limit"):
        marks(path)
