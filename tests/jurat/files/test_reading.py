import gzip
import json
from datetime import UTC, datetime

import pytest

from jurat.files import Layout, cells, read_records, read_rows
from jurat.files.source import ROW_CHARS
from schemas.errors import BadInput
from schemas.gate import Verdict

CLEAN = [
    Verdict(item_id="007", criterion="tone", judge="j", label="pass", confidence=0.75, reason='Says "é", twice'),
    Verdict(item_id="8", criterion="tone", judge="j", label=3),
]
HEADER = "item_id,criterion,judge,label,confidence,reason"
ONE, TWO = '007,tone,j,pass,0.75,"Says ""é"", twice"', "8,tone,j,3,,"
OBJECTS = [verdict.model_dump(exclude_none=True) for verdict in CLEAN]
LINES = [json.dumps(each) for each in OBJECTS]

SAVED = {
    "clean.csv": f"{HEADER}\n{ONE}\n{TWO}",
    "windows.CSV": f"\ufeff{HEADER}\r\n{ONE}\r\n{TWO}\r\n\r\n",
    "old-mac.csv": f"{HEADER}\r{ONE}\r{TWO}\r",
    "european.csv": "Item ID;Criterion;Judge;Label;Confidence;Reason\n"
    '007;tone;j;PASS;0,75;"Says ""é"", twice"\n8;tone;j;3,0;;',
    "sep.csv": 'sep=|\nitemId|criterion|judge|label|confidence|reason\n007|tone|j|Pass|75%|Says "é", twice\n8|tone|j|3',
    "tabs.txt": "item_id\tcriterion\tjudge\tlabel\tconfidence\treason\n"
    '007 \ttone\tj\tpass\t.75\tSays "é", twice\n8\ttone\tj\t3\tN/A',
    "titled.csv": f'"Verdicts, week 3",,,\nJudge,j\n\n{HEADER},,\n---,---\n{ONE},,\n,,,,,\n  \n{TWO}\n',
    "indexed.csv": f",{HEADER}\n0,{ONE}\n1,{TWO}\n",
    "joined.csv": f"{HEADER}\n{ONE}\n{HEADER}\n{TWO}\n",
    "typed.csv": f'{HEADER.replace(",", ", ")}\n007, tone, j, pass, 0.75, "Says ""é"", twice"\n8, tone, j, 3\n',
    "clean.jsonl": "\n".join(LINES),
    "gaps.jsonl": "\ufeff\n" + "\r\n \r\n".join(LINES) + "\r\n",
    "keys.jsonl": "\n".join(json.dumps({key.upper(): value for key, value in each.items()}) for each in OBJECTS),
    "array.jsonl": json.dumps(OBJECTS),
    "pretty.json": json.dumps(OBJECTS, indent=2),
    "wrapped.json": json.dumps({"verdicts": OBJECTS}, indent=2),
    "jq.json": "\n".join(json.dumps(each, indent=1) for each in OBJECTS),
}


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(saved, name):
    assert list(read_records(saved(name, SAVED[name]), Verdict)) == CLEAN
    assert list(read_records(saved(f"{name}.gz", gzip.compress(SAVED[name].encode())), Verdict)) == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", f'Title\n{HEADER}\n1,c,j,pass,,"two\nlines"\n2,c,j,maybe', "line 5: label: 'maybe' is not one of"),
        ("a.csv", f"{HEADER}\n1,c,j,pass,,one, two", "line 2: more cells than the header's 6"),
        ("a.csv", f'{HEADER}\n1,c,j,pass,,"open\n{TWO}\n', "line 2: a quote is not closed"),
        ("a.csv", f"{HEADER},note,note\n", "line 1: the header has 'note' more than once"),
        ("a.csv", f"{HEADER},Label\n", "line 1: 'label', 'Label' could each be label"),
        ("a.csv", "Title\nsku,criterion,judge,label\n", "line 2: no column item_id; found 'sku'.*--column item_id="),
        ("a.csv", f"{HEADER}\n{TWO}\n{ONE}".encode("cp1252"), "line 3: not UTF-8"),
        ("a.csv", HEADER.encode("utf-16"), "line 1: not UTF-8"),
        ("a.csv", b"PK\x03\x04rest", "no whole workbook; save the sheet as"),
        ("a.gz", gzip.compress(SAVED["clean.csv"].encode())[:-9], "cut short"),
        ("a.jsonl", f"{LINES[0]}\n\n{{", "line 3: not valid JSON"),
        ("a.jsonl", '{"confidence": NaN}', "line 1: not valid JSON"),
        ("a.jsonl", '{"a":' + "[" * 100_000, "line 1: nested deeper"),
        ("a.json", '[{"reason": "\\ud800"}]', "line 1: not valid JSON"),
        ("a.json", '[{"a":' + "[" * 100_000, "line 1: nested deeper"),
        ("a.json", f"[\n{LINES[0]}\n{LINES[1]}]", "line 3: not valid JSON"),
        ("a.json", f"[\n{LINES[0]},\n", "line 3: not valid JSON"),
        ("a.json", json.dumps([OBJECTS[1], {}], indent=1), "line 10: item_id"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_named_with_its_file_line_and_cause(saved, name, content, message):
    with pytest.raises(BadInput, match=f"{name}.*{message}"):
        list(read_records(saved(name, content), Verdict))


@pytest.mark.parametrize("start", [f'{HEADER}\n"', '{"a": "', '[{"a": "'])
def test_a_row_over_the_size_limit_is_refused(saved, start):
    with pytest.raises(BadInput, match="too large"):
        list(read_records(saved("big", start + "x" * 3 * ROW_CHARS), Verdict))


@pytest.mark.parametrize(("name", "header", "row"), [("a.jsonl", [], LINES[1]), ("a.csv", [HEADER], TWO)])
def test_a_malformed_line_is_that_rows_error_and_lines_stay_right_in_a_long_file(saved, name, header, row):
    lines = [*header, *[row] * 5000, '"x"y', row]
    rows = list(read_rows(saved(name, "\n".join(lines)), Layout({"item_id": ()}), faulty=True))
    assert [row.line for row in rows if row.fault] == [len(lines) - 1]
    assert [row.fields.get("item_id") for row in rows].count("8") == 5001


def test_an_array_on_one_line_may_be_longer_than_a_row(saved):
    objects = [{"n": n, "text": "é" * 300} for n in range(ROW_CHARS // 1000)]
    assert [row.fields for row in read_rows(saved("a.json", json.dumps(objects)), Layout({"n": ()}))] == objects


def test_an_array_keeps_its_numbers_and_escaped_characters(saved):
    objects = [{"n": 2**70, "share": 0.1, "text": "😀 \\ud800", "deep": [[1.0], {"a": None}]}]
    (row,) = read_rows(saved("a.json", json.dumps(objects)), Layout({"n": ()}))
    assert json.dumps(row.fields) == json.dumps(objects[0])


def test_the_users_column_goes_before_the_fields_name_and_that_before_an_alias(saved):
    path, fields = saved("a.csv", "Output,Text,Summary\n1,2,3\n"), {"text": ("output",)}
    assert next(read_rows(path, Layout(fields))).fields["text"] == "2"
    assert next(read_rows(path, Layout(fields, columns={"text": "summary"}))).fields["text"] == "3"


@pytest.mark.parametrize("name", ["clean.csv", "clean.jsonl"])
def test_a_chosen_column_that_is_not_there_is_an_error(saved, name):
    with pytest.raises(BadInput, match="no column 'why'"):
        list(read_records(saved(name, SAVED[name]), Verdict, {"reason": "why"}))


@pytest.mark.parametrize("cell", ["2024-03-25", "2024/03/25", "25.03.2024", "25/3/2024", "3/25/2024", "25 Mar 2024"])
def test_a_date_with_one_reading_is_read(cell):
    assert cells.moment(cell).replace(tzinfo=UTC) == datetime(2024, 3, 25, tzinfo=UTC)


def test_a_zone_east_of_greenwich_is_ahead():
    assert cells.moment("5 March 2024 12:00 UTC+2") == datetime(2024, 3, 5, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("01/02/2024", "ambiguous: it could be 2024-01-02 or 2024-02-01"),
        ("March 2024", "ambiguous"),
        ("45376", "day number"),
        ("5 March 2024 12:00 CST", "not a date"),
    ],
)
def test_a_date_that_could_be_another_is_refused(cell, message):
    with pytest.raises(BadInput, match=message):
        cells.moment(cell)


def test_a_comma_before_three_digits_is_read_only_where_it_has_one_meaning():
    assert cells.number("1,234", ";") == 1.234
    assert [cells.number(cell, ",") for cell in ("0,234", "1,234.5", "1.234,5", "−2")] == [0.234, 1234.5, 1234.5, -2]
    with pytest.raises(BadInput, match="ambiguous"):
        cells.number("1,234", ",")
