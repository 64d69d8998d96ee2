import json
import math

import numpy as np
import pytest
import scipy.stats
import trueskill
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.ranking_coverage import Design, coverage
from monitoring.ranking.leaderboard import leaderboard, with_pass_rates
from monitoring.ranking.online import elo_game
from monitoring.ranking.table import GENERATORS, tabulate
from monitoring.ranking.voters import rank_agreement
from schemas.errors import BadInput
from schemas.pairs import Ballots, Vote


def vote(a, b, winner="a", **fields):
    return Vote(model_a=a, model_b=b, winner=winner, **fields)


def rank(votes, *options, **kinds):
    return leaderboard(tabulate([Ballots.of(votes)], **kinds), *options)


def column(board, key="rating"):
    return {row["model"]: row[key] for row in board["models"]}


def says(board, words):
    return any(words in note for note in board["notes"])


NAMES = st.sampled_from("pqrst")
WINNERS = st.sampled_from(["a", "b", "tie"])
VOTES = st.builds(
    vote,
    NAMES,
    NAMES,
    WINNERS,
    rater=st.sampled_from([None, "r1", "R1", "r2", "gpt-4"]),
    pair_id=st.sampled_from([None, "1", "2"]),
    order=st.sampled_from([None, "ab", "ba"]),
    rerun=st.integers(0, 1),
)


@given(st.lists(VOTES, max_size=40), st.randoms())
def test_any_votes_give_finite_ratings_that_their_order_does_not_change(votes, random):
    board = rank(votes)
    json.dumps(board, allow_nan=False)
    assert all(row["low"] < row["rating"] < row["high"] for row in board["models"])
    assert all(row["best_rank"] <= row["rank"] <= row["worst_rank"] for row in board["models"])
    assert rank(random.sample(votes, len(votes))) == board


def test_a_tie_is_half_a_win_and_a_finite_fit_is_not_regularised():
    board = rank([vote("p", "q"), vote("p", "q", "tie")])
    assert column(board) == pytest.approx({"p": 1000 + 200 * math.log10(3), "q": 1000 - 200 * math.log10(3)})
    assert not board["limits"]["regularised"]


def test_an_unbeaten_generator_is_first_with_a_finite_rating_and_leaves_the_rest_as_they_were():
    rest = [vote("p", "q")] * 300 + [vote("q", "p")] * 100
    board = rank([*rest, vote("new", "p"), *[vote("new", "q")] * 5])
    found = column(board)
    assert list(found) == ["new", "p", "q"]
    assert found["p"] - found["q"] == pytest.approx(400 * math.log10(3), abs=1)
    assert board["limits"]["unbeaten"] == ["new"]
    assert column(board, "worst_rank")["new"] > 1


def test_a_long_chain_of_sweeps_converges():
    found = column(rank([vote(f"g{n:02}", f"g{n + 1:02}") for n in range(60) for _ in range(200)]))
    assert list(found) == sorted(found)
    assert found["g30"] - found["g31"] == pytest.approx(400 * math.log10(800))


def test_groups_that_never_met_get_no_order_between_them():
    board = rank([vote("p", "q"), vote("q", "r"), vote("x", "y")])
    assert board["limits"]["groups"] == [["p", "q", "r"], ["x", "y"]]
    assert column(board, "rank") == {"p": 1, "q": 2, "r": 3, "x": 1, "y": 2}
    assert column(board)["x"] + column(board)["y"] == pytest.approx(2000)
    assert board["limits"]["coverage"] | {"thinnest": 0} == {"possible": 10, "never_met": 7, "thin": 3, "thinnest": 0}
    assert says(board, "never met")


@pytest.mark.parametrize(("names", "times", "clear"), [("pqr", 20, True), ("pqrs", 20, True), ("pqr", 1, False)])
def test_a_preference_cycle_is_named(names, times, clear):
    board = rank([vote(a, b) for a, b in zip(names, names[1:] + names[0], strict=True)] * times)
    assert board["limits"]["cycles"] == [{"models": list(names), "clear": clear}]
    assert set(column(board, "rank").values()) == {1}


def test_even_and_transitive_votes_raise_no_notes():
    games = [("p", "q"), ("q", "r"), ("p", "r")] * 40
    votes = [vote(*game, "ab"[n % 4 == 0], rater=f"r{n % 5}", pair_id=str(n)) for n, game in enumerate(games)]
    assert rank(votes, people=[f"r{n}" for n in range(5)])["notes"] == []


def test_a_dominating_voter_and_a_dominating_input_are_named():
    votes = [vote("p", "q", rater="r0", input_id="hi", pair_id=str(n)) for n in range(60)]
    votes += [vote("q", "p", rater=f"r{n}", input_id=str(n)) for n in range(1, 41)]
    assert says(rank(votes), "r0 cast 60%")
    assert says(rank(votes), "input dominates, with 60%")


def judged(pair_id, *winners, rerun=0):
    fields = {"pair_id": pair_id, "rater": "j", "rater_kind": "judge", "rerun": rerun, "length_a": 9, "length_b": 1}
    return [vote("p", "q", winner, order=order, **fields) for order, winner in zip(("ab", "ba"), winners, strict=True)]


def test_both_orders_are_one_vote_and_a_flip_is_none_unless_a_rerun_settles_it():
    board = rank(judged("1", "a", "a") + judged("2", "a", "b") + judged("3", "a", "b") + judged("3", "b", "b", rerun=1))
    assert board["head_to_head"] == [{"model_a": "p", "model_b": "q", "wins_a": 1, "ties": 0, "wins_b": 1}]
    assert board["left_out"]["flipped"] == 1
    figures = [
        board["judges"]["j"][key]["value"] for key in ("swap_consistency", "first_position_share", "longer_text_share")
    ]
    assert figures == pytest.approx([1 / 3, 5 / 6, 4 / 6])


def test_the_other_order_may_be_written_by_swapping_the_generators():
    same = {"pair_id": "1", "rater": "j"}
    assert rank([vote("p", "q", "a", **same), vote("q", "p", "a", **same)])["left_out"]["flipped"] == 1
    assert column(rank([vote("p", "q", "a", **same), vote("q", "p", "b", **same)]), "wins") == {"p": 1, "q": 0}


def test_people_and_judges_are_never_pooled():
    votes = [vote("p", "q", rater="r1"), *[vote("q", "p", rater="gpt-4")] * 3, vote("p", "q", "tie", rater="house")]
    assert column(rank(votes, judges=["house"]), "wins") == {"p": 1, "q": 0}
    assert column(rank(votes, "bradley-terry", "GPT-4"), "wins") == {"q": 3, "p": 0}
    assert says(rank(votes), "Taken for people, and counted together: house, r1.")
    assert rank(votes, people=["gpt-4"])["votes"] == 5
    with pytest.raises(BadInput, match="the judges are: gpt-4"):
        rank(votes, "bradley-terry", "other")


def test_a_judge_and_a_person_are_scored_against_people_alike():
    panels = {"1": "aab", "2": "bbb"}
    votes = [vote("p", "q", each, pair_id=id, rater=f"r{n}") for id in panels for n, each in enumerate(panels[id])]
    board = rank(votes + judged("1", "a", "a") + judged("2", "a", "a"))
    assert board["humans"]["agreement"]["value"] == pytest.approx((1 / 3 + 1) / 2)
    assert board["judges"]["j"]["agreement"]["value"] == pytest.approx((2 / 3 + 0) / 2)


def test_a_name_in_another_case_is_the_same_generator():
    assert column(rank([vote("Big", "q"), vote("Big", "q"), vote("big", "q")]), "wins") == {"Big": 3, "q": 0}


def test_the_gate_pass_rate_is_of_first_drafts():
    board = with_pass_rates(rank([vote("p", "q")]), [("p", "served", 3), ("p", "revised", 1), (None, "served", 9)])
    assert [row["gate_pass_rate"]["value"] for row in board["models"]] == [0.75, None]


def test_too_many_generators_are_refused():
    with pytest.raises(BadInput, match="limit"):
        rank([vote("p", str(n)) for n in range(GENERATORS)])


def test_elo_and_trueskill_give_the_textbook_values():
    assert column(rank([vote("p", "q")], "elo")) == {"p": 1016, "q": 984}
    assert elo_game(1200, 1000, 0)[:2] == pytest.approx((1175.7, 1024.3), abs=0.05)
    board = rank([vote("p", "q")], "trueskill")
    assert column(board) == pytest.approx({"p": 29.396, "q": 20.604}, abs=5e-4)
    assert column(board, "sigma") == pytest.approx({"p": 7.171, "q": 7.171}, abs=5e-4)


@given(st.lists(st.tuples(st.permutations("pqr"), WINNERS), min_size=1, max_size=20))
def test_trueskill_equals_the_reference_package(games):
    expected = {}
    for (a, b, _), winner in games:
        one, other = (b, a) if winner == "b" else (a, b)
        before = (expected.get(name, trueskill.Rating()) for name in (one, other))
        expected[one], expected[other] = trueskill.rate_1vs1(*before, drawn=winner == "tie")
    board = rank([vote(a, b, winner) for (a, b, _), winner in games], "trueskill")
    assert column(board) == pytest.approx({name: each.mu for name, each in expected.items()}, abs=1e-3)
    assert column(board, "sigma") == pytest.approx({name: each.sigma for name, each in expected.items()}, abs=1e-3)


def test_rank_correlations_equal_scipys():
    one, other = np.random.default_rng(0).integers(8, size=(2, 30)).astype(float)
    found = rank_agreement(one, other)
    assert found["spearman"]["value"] == pytest.approx(scipy.stats.spearmanr(one, other).statistic)
    assert found["kendall"]["value"] == pytest.approx(scipy.stats.kendalltau(one, other).statistic)


@pytest.mark.parametrize("design", [Design(8, 600), Design(8, 200, raters=5), Design(8, 1500, inputs=50)])
def test_intervals_cover_the_truth_even_where_votes_are_not_independent(design):
    assert 0.91 < coverage(design, runs=100)[0] < 0.98
