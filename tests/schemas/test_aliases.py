import json

import pytest

from schemas.errors import BadInput
from schemas.gate import Draft, Explanation
from schemas.pairs import Pair


def admit(**fields):
    return Explanation.admit_fields({"id": "a", "text": "T", **fields})


@pytest.mark.parametrize("unknown", [["The mug is stoneware."], {"material": "clay"}, "It is stoneware.", "これは陶器"])
def test_facts_under_an_unknown_name_are_refused_unless_the_context_is_stated(unknown):
    with pytest.raises(BadInput, match=r'would not see `passages`.*`context`.*`metadata`.*"context": null'):
        admit(passages=unknown)
    assert admit(passages=unknown, context="Facts.").context == "Facts."
    # What the API accepts, intake admits again.
    assert Explanation.admit(admit(passages=unknown, context=None).encode()).context is None


def test_small_scalars_do_not_stop_a_record_with_no_context():
    unknown = {"trace_id": "4bf9-2f35", "sent": "2027-01-02 09:30:00 UTC", "retries": 2, "test": True, "tags": ["b"]}
    assert admit(**unknown).model_extra == unknown


def test_the_unknown_fields_of_a_record_with_no_context_are_named():
    draft = Draft.decode(Draft(explanation=admit(material="stoneware", litres=0, note=None, output="T")).encode())
    assert draft.explanation.unread_fields() == ["material", "litres", "output"]
    assert admit().unread_fields() is admit(material="stoneware", context="A mug.").unread_fields() is None


def test_a_second_context_is_named():
    assert admit(context="A", facts="B", trace_id="t").unread_fields() == ["facts"]
    assert admit(context={}, material="stoneware").unread_fields() == ["material"]


def test_two_aliases_of_equal_rank_are_refused():
    with pytest.raises(BadInput, match="`contexts` and `retrieval_context` could each be context"):
        admit(contexts="A", retrieval_context=["B"])


def test_an_input_may_be_the_facts_of_a_record_with_no_context():
    with pytest.raises(BadInput, match="would not see `input`"):
        admit(input="The article that was summarised.")


@pytest.mark.parametrize(
    "deep", [{"context" + ".a" * 100_000: 1}, {"query": json.loads("[" * 500 + "]" * 500)}], ids="ab"
)
def test_no_other_name_gets_past_the_limit_on_nesting(deep):
    with pytest.raises(BadInput, match="nested deeper"):
        admit(**deep)


def test_a_stored_draft_with_such_a_field_still_decodes():
    assert Draft.decode(b'{"explanation": {"id": "a", "text": "T", "passages": ["A"]}}').explanation.context is None


def test_turns_become_one_prompt():
    turns = ["Hi", {"role": "user", "content": [{"type": "text", "text": "Which?"}]}, {"from": "gpt", "value": "Blue"}]
    assert admit(prompt=turns).prompt == "Hi\n\nuser: Which?\n\ngpt: Blue"
    with pytest.raises(BadInput, match="prompt: must be a text, or a list of turns"):
        admit(prompt=[7])


def test_a_pair_has_the_same_aliases():
    pair = Pair.admit_fields(
        dict.fromkeys(("id", "a", "b", "model_a", "model_b", "facts"), "x") | {"user_input": ["Q"]}
    )
    assert (pair.context, pair.prompt) == ("x", "Q")
