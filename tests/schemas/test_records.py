import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas import limits
from schemas.dead_letters import DeadLetter, Source
from schemas.errors import BadInput
from schemas.gate import Attempt, Decision, Draft, Explanation, Verdict, fingerprint

SOURCE = Source(role="intake", topic="t", partition=0, offset=0)


def nested(levels):
    return b'{"id": "a", "text": "t", "context": ' + b"[" * levels + b"]" * levels + b"}"


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (None, "tombstone"),
        (b"\xff\xfe", "not valid JSON"),
        (b"[1]", "not a JSON object"),
        (b'{"id": "a"}', "text: Field required"),
        (b'{"id": "", "text": "t"}', "id: String should have at least 1"),
        (b'{"id": true, "text": "t"}', "id: Input should be a valid string"),
        (b'{"id": "a", "text": " "}', "text: is blank"),
        (b'{"id": "a", "text": "\\ud800"}', "not valid JSON"),
        (b'{"id": "a", "text": "t", "context": NaN}', "not valid JSON"),
        (b'{"id": "a", "text": "t", "context": [1e999]}', "not finite"),
        pytest.param(b'{"id": "a", "text": "t", "metadata": 1' + b"0" * 400 + b"}", "beyond 1e308", id="huge number"),
        (b'{"id": "a", "text": "t", "format_version": 2}', "format_version"),
        (b'{"id": "a", "text": "t", "item_added_at": "soon"}', "item_added_at"),
        pytest.param(nested(limits.NESTING), "nested deeper", id="just too deep"),
        pytest.param(nested(100_000), "nested deeper", id="far too deep"),
        pytest.param(json.dumps({"id": "a", "text": "\0" * 20_000}).encode(), "text: is too large", id="long text"),
        pytest.param(json.dumps({"id": "a", "text": "t", "x": "x" * 600_000}).encode(), "too large", id="large"),
        pytest.param(b'{"id": "a", "text": "t", "context": [' + b"1e15," * 90_000 + b"0]}", "too large", id="grows"),
    ],
)
def test_bad_input_is_refused_with_its_cause(raw, cause):
    with pytest.raises(BadInput, match=cause):
        Explanation.admit(raw)


def test_input_at_the_nesting_limit_survives_being_wrapped():
    explanation = Explanation.admit(nested(limits.NESTING - 1))
    assert Draft.decode(Draft(explanation=explanation).encode()).explanation == explanation


def test_unknown_fields_are_kept_and_a_numeric_id_is_text():
    explanation = Explanation.admit(b'{"id": 7, "text": "t", "trace": {"a": 1}}')
    assert (explanation.id, json.loads(explanation.encode())["trace"]) == ("7", {"a": 1})


def test_the_order_of_keys_does_not_change_a_fingerprint():
    assert fingerprint("t", {"a": 1, "b": 2}) == fingerprint("t", {"b": 2, "a": 1}) != fingerprint("t", {"a": 1})


def test_the_largest_accepted_record_fits_after_every_revision():
    name = "\0" * limits.NAME_CHARS
    verdict = Verdict(item_id=name, criterion="𝒜" * 64, judge=name, label="fail", reason=limits.clip("\0" * 9999))
    attempt = Attempt(
        attempt=0,
        text="x" * limits.TEXT_BYTES,
        author=name,
        verdicts=[verdict] * limits.CRITERIA,
        failed=["𝒜" * 64] * limits.CRITERIA,
    )
    attempts = [attempt] * (limits.REVISIONS + 1)
    decision = Decision(
        id=name, outcome="revised", text=attempt.text, attempts=attempts, context="x" * limits.RECORD_BYTES
    )
    assert len(decision.encode()) < limits.MESSAGE_BYTES


@given(st.binary(max_size=200))
def test_a_dead_letter_gives_back_the_original_bytes(raw):
    letter = DeadLetter.of(raw, cause="c", source=SOURCE, replay_to="explanations")
    assert DeadLetter.decode(letter.encode()).original_bytes() == raw


@pytest.mark.parametrize("byte", [b"\0", b"\xff", b"x"])
def test_a_dead_letter_of_any_size_fits_on_its_topic(byte):
    letter = DeadLetter.of(byte * 9_000_000, cause="c" * 99_999, source=SOURCE, replay_to="explanations")
    assert letter.truncated
    assert len(letter.encode()) < limits.MESSAGE_BYTES


@pytest.mark.parametrize("name", ["context", "Context", "facts"])
def test_the_facts_reach_the_judge_under_their_other_names(name):
    explanation = Explanation.admit_fields({"id": "a", "text": "T", name: {"year": 1999}})
    assert Explanation.decode(explanation.encode()).context == {"year": 1999}
    assert Explanation.admit_fields({"id": "a", "text": "T", name: 1, "context": 2}).context == 2
