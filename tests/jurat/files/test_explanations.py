import pytest

from jurat.files import read_explanations
from jurat.files.labels import read_items
from schemas.errors import BadInput


@pytest.fixture
def read(tmp_path):
    def read(content, columns=None):
        (tmp_path / "texts").write_text(content)
        return [result for _, _, result in read_explanations(tmp_path / "texts", columns)]

    return read


def test_a_tables_other_columns_are_its_context(read, caplog):
    (found,) = read('id,text,Genre,TuningModels,metadata.arm\n1,Hello,drama,"[""A""]",b\n')
    assert (found.context, found.metadata) == ({"Genre": "drama", "TuningModels": ["A"]}, {"arm": "b"})
    assert "'Genre', 'TuningModels': read as the context" in caplog.text


@pytest.mark.parametrize("header", ["Label", "Rationale", "rater 2", "r1", "Gold", "human_score", "Expected answer"])
def test_peoples_answers_never_reach_the_judge(read, header):
    (found,) = read(f"id,text,genre,{header}\n1,Hello,drama,2\n")
    assert found.context == {"genre": "drama"}


def test_a_header_that_only_contains_such_a_name_is_context(read):
    (found,) = read("id,text,Humanities,Goldsmith,Trueness,Finalist\n1,Hello,a,b,c,d\n")
    assert list(found.context) == ["Humanities", "Goldsmith", "Trueness", "Finalist"]


def test_a_cell_that_says_pass_takes_no_column_away(read):
    rows = read("id,text,ticket\n1,A,single\n2,B,pass\n3,C,return\n")
    assert [row.context for row in rows] == [{"ticket": "single"}, {"ticket": "pass"}, {"ticket": "return"}]


@pytest.mark.parametrize(("header", "cells"), [("kim", ["pas", "FAIL", "pass"]), ("Record label", ["Motown"] * 3)])
def test_a_column_that_may_hold_answers_is_asked_about_and_goes_where_the_user_says(read, header, cells):
    content = f"id,text,{header}\n" + "".join(f"{n},A,{cell}\n" for n, cell in enumerate(cells))
    with pytest.raises(BadInput, match=f"'{header}' may hold people's answers.*metadata.NAME=HEADER.*context.NAME"):
        read(content)
    assert [row.context for row in read(content, {"context.Fact": header})] == [{"Fact": cell} for cell in cells]
    hidden = read(content, {"metadata.x": header})
    assert [(row.context, row.metadata) for row in hidden] == [(None, {"x": cell}) for cell in cells]


def test_the_reasons_beside_a_hidden_raters_column_are_hidden_too(read):
    (found,) = read("id,text,genre,kim,kim reason\n1,A,drama,fail,Wrong year\n", {"metadata.x": "kim"})
    assert found.context == {"genre": "drama"}


def test_dots_in_a_header_nest_the_context(read):
    header = "id,text,context,context.watched.genres,context.watched.year"
    one, two = read(f'{header}\n1,A,"{{""age"": 7}}","[""Horror""]",1999\n2,B,"{{""watched"": 1}}",Drama,\n')
    assert one.context == {"age": 7, "watched": {"genres": ["Horror"], "year": "1999"}}
    assert "line 3: two fields give a value to context.watched.genres" in str(two)


def test_a_question_column_is_the_prompt_and_stays_in_a_context_made_of_columns(read):
    (found,) = read("id,text,Question,genre\n1,A,Which?,drama\n")
    assert (found.prompt, found.context) == ("Which?", {"Question": "Which?", "genre": "drama"})
    one, two = read("id,text,input,context\n1,A,Which one?,Facts\n2,A,Which one?,\n")
    assert [(each.prompt, each.context) for each in (one, two)] == [("Which one?", "Facts"), ("Which one?", None)]


def test_an_empty_context_cell_hides_no_other_column_of_facts(read):
    rows = read("id,text,context,facts\n1,A,,[1]\n2,A,{},[2]\n3,A,Own,{'not': 'JSON'}\n")
    assert [row.context for row in rows] == [[1], [2], "Own"]


def test_only_what_a_crowd_worker_was_shown_is_context(read):
    (found,) = read("HITId,Reward,Input.id,Input.text,Input.genre,Answer.ok\nH,$1,1,A,drama,no\n")
    assert (found.id, found.text, found.context) == ("1", "A", {"genre": "drama"})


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


def test_only_a_sheet_of_labelled_texts_may_do_without_ids(read, tmp_path):
    with pytest.raises(BadInput, match="no column id"):
        read("text\nOne\n\nTwo\n")
    assert [item.item_id for item in read_items(tmp_path / "texts")] == ["line-2", "line-4"]
