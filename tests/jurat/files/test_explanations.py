import pytest

from jurat.files import read_explanations
from schemas.errors import BadInput


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "texts").write_text(content)
        return [result for _, _, result in read_explanations(tmp_path / "texts", **options)]

    return read


def test_a_tables_other_columns_are_its_context(read, caplog):
    (found,) = read('id,text,Genre,TuningModels,metadata.arm\n1,Hello,drama,"[""A""]",b\n')
    assert (found.context, found.metadata) == ({"Genre": "drama", "TuningModels": ["A"]}, {"arm": "b"})
    assert "'Genre', 'TuningModels': read as the context" in caplog.text


def test_peoples_answers_never_reach_the_judge(read):
    (found,) = read("id,text,genre,Label,Rationale,kim,lee\n1,Hello,drama,2,Wrong year,FAIL,no\n", withhold=["Lee"])
    assert found.context == {"genre": "drama"}


def test_a_context_column_is_the_context_and_the_rest_is_said_to_be_left_out(read, caplog):
    rows = read('id,text,context,note\n1,A,"{""year"": 1999}",x\n2,B,[Draft] plain words,x\n3,C,,x\n')
    assert [row.context for row in rows] == [{"year": 1999}, "[Draft] plain words", None]
    assert "'note': not shown to the judge" in caplog.text


def test_broken_json_in_a_cell_is_an_error_and_not_text(read):
    (found,) = read("id,text,context\n1,A,{'year': 1999}\n")
    assert "line 2: context: not valid JSON" in str(found)


def test_each_row_has_its_own_error_with_its_id(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "text": " "}\n{"id": \n{"id": "3", "text": "Fine"}\n')
    rows = list(read_explanations(tmp_path / "a.jsonl"))
    assert [(id, isinstance(result, BadInput)) for _, id, result in rows] == [("1", True), (None, True), ("3", False)]
    assert rows[1][0].endswith("a.jsonl, line 2")


def test_rows_are_numbered_only_on_request(read):
    assert [row.id for row in read("text\nOne\n\nTwo\n", numbered=True)] == ["line-2", "line-4"]
    with pytest.raises(BadInput, match="no column id"):
        read("text\nOne\n")
