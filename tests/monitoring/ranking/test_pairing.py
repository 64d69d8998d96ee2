from collections import Counter
from itertools import islice

import pytest

from monitoring.ranking.pairing import build_pairs
from schemas.errors import BadInput
from schemas.gate import Explanation


def texts(generators, inputs, **fields):
    return [
        Explanation(id=f"{name}{n}", text=f"{name} on {n}", generator=name, **{"context": {"n": n}} | fields)
        for name in generators
        for n in range(inputs)
    ]


def meetings(pairs):
    return Counter(pair.model_a + pair.model_b for pair in pairs)


def test_every_two_texts_for_one_input_meet_once():
    pairs = list(build_pairs(texts("pqr", 4), {}))
    assert meetings(pairs) == {"pq": 4, "pr": 4, "qr": 4}
    assert len({pair.id for pair in pairs}) == 12
    assert all(pair.a[-1] == pair.b[-1] == str(pair.context["n"]) for pair in pairs)


def test_the_least_covered_go_first_and_done_pairs_are_skipped():
    first = list(islice(build_pairs(texts("pqr", 9), {("p", "q"): 5, ("p", "r"): 2}), 8))
    assert meetings(first) == {"qr": 5, "pr": 3}
    rest = list(build_pairs(texts("pqr", 9), {}, {pair.id for pair in first}))
    assert meetings(first + rest) == {"pq": 9, "pr": 9, "qr": 9}


def test_a_generators_own_prompt_is_not_shown():
    pairs = list(build_pairs(texts("p", 2, prompt="You are p.") + texts("q", 2, prompt="You are q."), {}))
    assert [pair.prompt for pair in pairs] == [None, None]


def test_texts_for_different_inputs_are_not_paired():
    with pytest.raises(BadInput, match="same input"):
        list(build_pairs(texts("p", 1, context="one") + texts("q", 1, context="other"), {}))
