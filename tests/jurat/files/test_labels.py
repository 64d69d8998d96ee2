import pytest

from jurat.files.labels import MarkFile, read_items
from schemas.errors import BadInput
from schemas.gate import Verdict
from schemas.labels import Label
from tests.support.panels import read_labels, read_verdicts

CLEAN = [("a", "ana", "pass"), ("a", "bo", "fail"), ("b", "ana", "fail")]


@pytest.fixture
def sheet(tmp_path):
    def write(text, name="labels.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        "item_id,criterion,rater,label\na,overall,ana,pass\na,overall,bo,fail\nb,overall,ana,fail\nb,overall,bo,\n",
        "Week 3\n\nID;Annotator;Verdict\n a ;ana;YES\na;bo; Fail \nb;ANA;no\n",
        "id,ana,bo,majority\na,PASS,No,fail\nb,FALSE,n/a,fail\n",
        "id,ana,bo\na,ｐａｓｓ,Fail.\nb,fail,\n",
        "id,text,year,ana,bo\na,One.,1,pass,fail\nb,Two.,2,fail,\n",
        '{"id": "a", "ana": true, "bo": false}\n{"id": "b", "ana": false}\n',
    ],
)
def test_sheets_as_people_keep_them_give_the_same_labels(sheet, text):
    labels = read_labels(sheet(text))

    assert [(one.item_id, one.rater, one.label) for one in labels] == CLEAN
    assert {one.criterion for one in labels} == {"overall"}


def test_a_column_for_each_criterion_is_read_with_its_rationale(sheet):
    labels = read_labels(sheet("id,rater,tone,grounded,grounded reason\na,ana,pass,fail,Made up.\n"))

    assert [(one.criterion, one.label, one.rationale) for one in labels] == [
        ("tone", "pass", None),
        ("grounded", "fail", "Made up."),
    ]


@pytest.mark.parametrize(
    "text", ["id,Response,context,rater,label\na,A mug.,{0},ana,pass", "id,text,context,ana\na,A mug.,{0},pass"]
)
def test_a_label_carries_the_text_and_context_beside_it(sheet, text):
    (label,) = read_labels(sheet(text.format('"{""n"": 1}"')))

    assert (label.text, label.context) == ("A mug.", {"n": 1})


def test_a_criterion_may_be_called_context_or_facts(sheet):
    labels = read_labels(sheet("id,rater,context,facts\na,ana,pass,fail\n"))

    assert [(one.criterion, one.context) for one in labels] == [("context", None), ("facts", None)]


def test_numbers_are_read_as_a_spreadsheet_writes_them(sheet):
    (verdict,) = read_verdicts(sheet("id;criterion;judge;score;confidence\n7;tone;m;4,0;80%\n"))

    assert (verdict.item_id, verdict.label, verdict.confidence) == ("7", 4, 0.8)


def test_other_column_names_are_given_by_option(sheet):
    (label,) = read_labels(
        sheet("SKU,Who,Answer?\na,ana,yes\n"), {"item_id": "SKU", "rater": "Who", "label": "Answer?"}
    )

    assert (label.item_id, label.rater, label.label) == ("a", "ana", "pass")


def test_a_sheet_with_no_ids_gives_texts_and_labels_the_same_ones_and_hides_the_labels(sheet):
    path = sheet("text,colour,ana\nOne.,red,yes\n\nTwo.,blue,no\n")

    labels = MarkFile(Label, path)
    ids = [one.item_id for one in labels]
    items = read_items(path, withhold=labels.mark_columns)

    assert [(one.item_id, one.context) for one in items] == [(ids[0], {"colour": "red"}), (ids[1], {"colour": "blue"})]


def test_a_raters_answer_and_remarks_never_join_the_context_however_they_are_headed(sheet):
    path = sheet("id,text,colour,Worker,Grade,Comment,Notes,Remarks\na,One.,red,ana,no,Made up.,Odd.,Hm.\n")

    labels = MarkFile(Label, path)

    assert [one.rationale for one in labels] == ["Made up."]
    assert [one.context for one in read_items(path, withhold=labels.mark_columns)] == [{"colour": "red"}]


def test_verdicts_beside_a_column_of_labels_must_be_named(sheet):
    path = sheet("id,label,Judge label\na,pass,fail\n")

    assert [one.label for one in MarkFile(Verdict, path, {"label": "Judge label"})] == ["fail"]
    with pytest.raises(BadInput, match="'label' may hold people's labels"):
        read_verdicts(path)


def test_a_persons_column_is_not_taken_for_a_judge(sheet):
    assert [one.judge for one in read_verdicts(sheet("id,human,model-a\na,pass,fail\n"))] == ["model-a"]


@pytest.mark.parametrize("texts", ["", "text,"])
def test_a_rater_is_a_rater_whatever_their_name_contains(sheet, texts):
    raters = ["Hillman", "Goldberg", "Llmora", "Finaly", "Predicta", "Llamas", "Judgeson", "rater 1", "rater 2"]
    header = [*raters, "LLM verdict", "gold", "Majority vote", "gpt-4o"]
    path = sheet(f"id,{texts}{','.join(header)}\na,{texts}{','.join(['pass'] * len(header))}\n")

    assert [one.rater for one in read_labels(path)] == raters


@pytest.mark.parametrize("header", ["Ana Gold", "judge_v2"])
def test_a_column_that_may_not_be_a_raters_is_asked_about(sheet, header):
    path = sheet(f"id,bo,{header}\na,pass,fail\n")

    with pytest.raises(BadInput, match=f"'{header}' may not be a rater's.*--raters"):
        read_labels(path)
    assert [one.rater for one in MarkFile(Label, path, wide=["bo", header])] == ["bo", header]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,ana,bo\na,pass,pas\nb,fail,fail\nc,pass,pass\n", "line 2: label: 'pas' is not pass, fail"),
        ("id,criterion,rater,label\na,c,ana,pass\nb,c,ana,3\n", "line 3: 3 for c, which elsewhere has 'pass'"),
        ("id,criterion,rater,label\na,c,ana,2.5\n", "line 2: label: '2.5'"),
        ("id,criterion,label\na,c,pass\na,c,fail\n", "line 3: 'a' is here twice, and there is no column rater"),
        ("id,ana,bo\na,4,5\nb,2,2\nTotal,6,7\n", "line 4: 'Total' seems to sum up"),
        ("id,criterion,rater\na,c,ana\n", "no column label"),
        ("criterion,rater,label\nc,ana,pass\n", "no column item_id"),
        ("id,criterion,rater,label,weight\na,c,ana,pass,0\n", "line 2: weight"),
        ("id,criterion,rater,label\na,c,,pass\n", "line 2: rater"),
        ("id,text,ticket,ana\na,A,day,pass\nb,B,pass,pass\nc,C,week,fail\n", "'ticket' holds some marks.*--raters"),
        ("id,text,in stock,ana\na,One.,yes,pass\n", "--raters"),
        ('{"item_id": "a", "criterion": "c", "label": "pass"}\n', "line 1: rater"),
        ('{"item_id": "a", "criterion": "c", "rater": "r", "label": ["pass"]}\n', "line 1: label"),
    ],
)
def test_what_cannot_be_read_is_named(sheet, text, cause):
    with pytest.raises(BadInput, match=cause):
        read_labels(sheet(text))
