import json

import pytest

from jurat.files.votes import read_ballots
from schemas.errors import BadInput
from schemas.pairs import named_like_a_model


@pytest.fixture
def winners(tmp_path):
    def winners(content, **columns):
        (tmp_path / "votes").write_text(content)
        return [winner for ballots in read_ballots(tmp_path / "votes", columns) for winner in ballots.winner]

    return winners


def lines(*rows):
    return "\n".join(json.dumps({"model_a": "x", "model_b": "y", **row}) for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        lines(*({"winner": each, "judge": "arena_user_1"} for each in ("model_a", "model_b", "tie (bothbad)"))),
        json.dumps({"count": 3, "votes": [{"a": "x", "b": "y", "winner": each} for each in ("a", "b", "tie")]}),
        "left;right;Winner\nx;y;LEFT\nx;y;right \nx;y;Draw",
        "Model A,Model B,winner\nx,y,X\nx,y,y\nx,y,tie",
        "model_a,model_b,winner_model_a,winner_model_b,winner_tie\nx,y,1,0,0\nx,y,0,1,0\nx,y,0,0,1",
        "model_a,model_b,winner\nb,a,a\nb,a,b\nb,a,tie",
        lines({"winner": "a"}, {"winner": "b"}, {"winner": "tie"}) + '\n{"id": "p", "error": "timed out"}',
    ],
)
def test_published_spellings_of_the_winner_are_read(winners, content):
    assert winners(content) == ["a", "b", "tie"]


def test_a_row_that_stands_for_several_votes_is_refused_and_not_counted_once(winners):
    assert winners("model_a,model_b,winner,weight\nx,y,a,1.0\nx,y,b,") == ["a", "b"]
    with pytest.raises(BadInput, match="line 3: count: a row is one vote"):
        winners("model_a,model_b,winner,Count\nx,y,a,1\nx,y,b,30")


def test_a_rater_is_taken_for_a_judge_only_by_a_models_whole_name():
    models = [
        "gpt-4",
        "GPT4o",
        "ChatGPT",
        "GPT-4/Vanilla",
        "alpaca_eval_gpt4",
        "Qwen2.5-7B",
        "claude-3-opus",
        "o1-mini",
    ]
    models += ["meta-llama/Llama-3-8B", "mistral-large", "Mixtral-8x7B", "PaLM2", "gemini-pro", "Falcon/Vanilla"]
    people = ["Hillman", "Llamas", "Allaman", "Gemma Proctor", "Claude", "Claude Sonnette", "Mistral-Dupont", "Phil2"]
    assert [name for name in models + people if named_like_a_model(name)] == models


def test_other_columns_can_be_named(winners):
    assert winners("home,away,won\nx,y,b", model_a="home", model_b="away", winner="won") == ["b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("model_a,model_b,winner\nA,B,A\nB,A,A", "line 3: winner: 'A' is ambiguous"),
        ("model_a,model_b,winner\nx,y,a\nx,y,1", "line 3: winner: '1' is not a, b, tie"),
        ("model_a,model_b,winner\nx,y,a\nx,y,", "line 3: winner: is empty"),
        ("model_a,model_b,winner\nx,y,a\nx, ,a", "line 3: model_b: is empty"),
        ("model_a,model_b,won\nx,y,a", "line 2: no column winner; found .*'won'.*--column winner="),
        (lines({"winner": "a"}, {"winner": ["a"]}), "line 2: winner"),
        (lines({"winner": "a"}, {"winner": "a", "rater": {}}), "line 2: rater: must be text"),
        (lines({"winner": "a"}, {"winner": "a", "order": "up"}), "line 2: order: 'up' is not ab or ba"),
        ('{"text": "not a vote"}', "line 1: no column model_a"),
    ],
)
def test_a_vote_that_cannot_be_read_is_named(winners, content, message):
    with pytest.raises(BadInput, match=message):
        winners(content)
