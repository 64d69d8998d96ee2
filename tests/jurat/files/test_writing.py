import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurat.files import Layout, read_records, read_rows, write_csv, write_rows
from schemas.gate import Explanation

TEXTS = st.text("'\"=+-@＝ \t\r\n,;aé", min_size=1, max_size=8)


@given(st.lists(TEXTS, min_size=1, max_size=5))
def test_no_cell_is_a_formula_and_every_text_comes_back(tmp_path_factory, texts):
    out = io.StringIO(newline="")
    write_csv(out, [{"id": "x", "text": text} for text in texts], ["id", "text"])
    written = [row[1] for row in csv.reader(io.StringIO(out.getvalue(), newline=""))]
    assert not any(cell.startswith(("\t", "\r")) or cell.lstrip().startswith(tuple("=+-@＝")) for cell in written)
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    path.write_bytes(out.getvalue().encode())
    assert [row.fields["text"] for row in read_rows(path, Layout({"id": (), "text": ()}))] == texts


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.tsv", "a.csv.gz"])
def test_records_come_back_from_each_format(tmp_path, name):
    records = [
        Explanation(id="-1", text="=1+1\n", context={"n": [1, None]}, item_added_at="2024-03-01T10:00+02:00"),
        Explanation(id="2", text=" plain", context="words"),
    ]
    assert write_rows(tmp_path / name, records, list(Explanation.model_fields)) == 2
    assert list(read_records(tmp_path / name, Explanation)) == records


def test_a_failure_leaves_the_old_file(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(ZeroDivisionError):
        write_rows(tmp_path / "a.csv", ({"n": 1 / n} for n in (1, 0)), ["n"])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
