"""Files in the shapes that labelling tools, crowd platforms and evaluation libraries write."""

import json
from pathlib import Path

import pytest

from jurat.cli.main import build_app
from jurat.cli.reporting.inputs import Files
from jurat.files import read_explanations
from jurat.files.labels import read_items
from jurat.files.votes import read_ballots
from schemas.errors import BadInput
from schemas.gate import Explanation
from schemas.settings import Settings
from tests.support.panels import read_labels
from tests.support.site import GATE

CASES = Path(__file__).with_name("cases")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "export").write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / "export"

    return save


def marks(labels):
    return [(one.item_id, one.criterion, one.rater, one.label) for one in labels]


def test_a_label_studio_export_gives_its_annotators_labels_and_its_texts():
    labels = read_labels(CASES / "labelstudio-full.json")
    verdicts = dict(line.split(",")[::3] for line in (CASES / "verdicts.csv").read_text().splitlines()[1:])

    assert marks(labels) == [(id, "grounded", rater, mark) for id, mark in verdicts.items() for rater in "12"]
    assert len(labels) == 24
    assert all(one.text == f"mug {one.item_id}" for one in labels)
    items = read_items(CASES / "labelstudio-full.json")
    assert [(item.item_id, item.text, item.context) for item in items] == [(id, f"mug {id}", None) for id in verdicts]


def test_label_studio_ratings_comments_own_ids_and_cancelled_annotations(saved, caplog):
    result = [
        {"from_name": "tone", "type": "rating", "value": {"rating": 2}},
        {"from_name": "why", "type": "textarea", "value": {"text": ["Rude."]}},
    ]
    annotations = [
        {"completed_by": 1, "was_cancelled": True, "result": result},
        {"completed_by": {"id": 2, "email": "bo@example.org"}, "was_cancelled": False, "result": result},
    ]
    data = {"item_id": "mug", "text": "A mug.", "context": {"colour": "red"}}
    path = saved([{"id": 7, "data": data, "annotations": annotations}])

    (label,) = read_labels(path)
    assert (*marks([label]), label.rationale) == (("mug", "tone", "bo@example.org", 2), "Rude.")
    assert "left out: 1" in caplog.text
    assert [(item.item_id, item.context) for item in read_items(path)] == [("mug", {"colour": "red"})]


@pytest.mark.parametrize(
    "content",
    [
        "HITId,MaxAssignments,WorkerId,AssignmentStatus,WorkTimeInSeconds,Input.id,Answer.tone\n"
        "H,2,bo,Rejected,3,a,fail\nH,2,ana,Approved,40,a,pass\n",
        "INPUT:id\tOUTPUT:tone\tGOLDEN:tone\tASSIGNMENT:worker_id\tASSIGNMENT:status\n"
        "a\tpass\tfail\tana\tAPPROVED\n\t\t\t\t\na\tfail\tfail\tbo\tREJECTED\n",
        "Participant id,Status,id,tone\nana,AWAITING REVIEW,a,pass\nbo,TIMED-OUT,a,fail\n",
        "id,annotator,annotation_id,lead_time,was_cancelled,tone\na,ana,1,12,False,Pass\na,bo,2,3,True,Fail\n",
        {
            "id": "a",
            "status": "completed",
            "tone.responses": ["pass", "fail"],
            "tone.responses.users": ["ana", "bo"],
            "tone.responses.status": ["submitted", "discarded"],
            "tone.suggestion": "fail",
        },
    ],
    ids=["mturk", "toloka", "prolific", "label-studio", "argilla"],
)
def test_work_that_a_platform_did_not_accept_is_left_out_and_counted(saved, caplog, content):
    assert marks(read_labels(saved(content))) == [("a", "tone", "ana", "pass")]
    assert "marked as rejected or cancelled are left out: 1" in caplog.text


def test_rejected_votes_are_left_out(saved):
    path = saved("WorkerId,AssignmentStatus,model_a,model_b,winner\nana,Rejected,x,y,a\nbo,Submitted,x,y,b\n")
    assert [(ballots.rater, ballots.winner) for ballots in read_ballots(path)] == [(["bo"], ["b"])]


def test_a_status_that_may_be_the_texts_is_asked_about(saved):
    path = saved("id,rater,label,Status\na,ana,pass,published\nb,ana,fail,rejected\n")

    with pytest.raises(BadInput, match=r"line 3: .*--column work_status=Status.*--column metadata.status=Status"):
        read_labels(path)
    assert [one.item_id for one in read_labels(path, {"work_status": "Status"})] == ["a"]
    assert [one.item_id for one in read_labels(path, {"metadata.status": "Status"})] == ["a", "b"]


def test_an_alpaca_eval_preference_above_one_and_a_half_is_a_win_for_the_second_output():
    (ballots,) = read_ballots(CASES / "alpaca.json")
    assert (set(ballots.model_b), ballots.winner) == ({"mine"}, ["a", "b", "tie", "b", "b", "a"])


def test_a_prompt_may_be_a_list_of_turns_and_a_text_may_not():
    first, second, third = (result for _, _, result in read_explanations(CASES / "chat.jsonl"))

    assert "line 1: `response` is a list" in str(first)
    assert second.prompt == "user: Which mug?"
    assert third.context == [{"role": "user", "content": "Which mug?"}]


def test_a_ragas_record_is_the_same_from_a_file_and_from_the_topic():
    ((_, _, filed),) = read_explanations(CASES / "ragas.jsonl")

    assert filed == Explanation.admit((CASES / "ragas.jsonl").read_bytes())
    assert (filed.text, filed.context, filed.prompt) == (
        "Solid gold.",
        ["The mug is stoneware."],
        "What is it made of?",
    )


def test_a_file_refuses_facts_under_an_unknown_name_as_the_topic_does(saved):
    records = [{"id": 1, "text": "A", "passages": ["B"]}, {"id": 2, "text": "A", "rationale": "Too short."}]
    refused, read = (result for _, _, result in read_explanations(saved(records)))

    assert "would not see `passages`" in str(refused)
    assert read == Explanation(id="2", text="A")


async def test_on_the_topic_the_judge_sees_retrieved_contexts_and_other_facts_are_a_dead_letter(site):
    ragas = json.loads((CASES / "ragas.jsonl").read_text())
    async with site.runtime(*GATE):
        await site.publish("explanations", ragas, {"id": "r2", "text": "Solid gold.", "passages": ["Stoneware."]})
        (decision,), (letter,) = await site.read("decisions", 1), await site.read("dead-letters", 1)

    assert (decision["id"], decision["context"]) == ("r1", ["The mug is stoneware."])
    assert (letter["id"], "would not see `passages`" in letter["cause"]) == ("r2", True)


def test_the_column_option_answers_the_question_in_a_report(saved):
    path = saved("id,text,Record label,ana\na,A song.,Motown,pass\n")
    _, given, _ = build_app().parse_args(["report", "--items", str(path), "--column", "context.Label=Record label"])

    (case,) = Files(given.kwargs["options"], Settings()).scorecard.cases_of("a")
    assert case.item.context == {"Label": "Motown"}
