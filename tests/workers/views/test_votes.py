from itertools import count
from types import SimpleNamespace

import pytest

from schemas.labels import Erasure, id_digest
from schemas.pairs import Pair, Vote
from schemas.topics import Topic
from workers.views.votes import VoteView


def pair(id, a="alpha", b="beta"):
    return Pair(id=f"{a}-{b}-{id}", prompt=f"Input {id}", a="One", b="Another", model_a=a, model_b=b)


@pytest.fixture
def view(tmp_path):
    view, offsets = VoteView(tmp_path, "votes"), count()

    def add(*records, headers=()):
        for record in records:
            value = record if isinstance(record, bytes) else record.encode()
            entry = SimpleNamespace(partition=0, offset=next(offsets), timestamp=5, value=value, headers=headers)
            view.apply([(Topic.MATCHES if isinstance(record, Pair) else Topic.VOTES, [entry])])

    view.add = add
    yield view
    view.close()


def cast(view, column="winner"):
    return [value for ballots in view.ballots() for value in getattr(ballots, column)]


def test_people_see_no_names_and_either_order_and_their_choice_names_the_right_side(view):
    view.add(pair(1))
    showings = {f"r{n}": view.next_pair(f"r{n}", 3) for n in range(20)}
    assert {each.first for each in showings.values()} == {"One", "Another"}
    assert not any(name in repr(showings) for name in ("alpha", "beta"))
    for rater, shown in showings.items():
        assert view.vote(shown.key, rater, "first").winner == ("a" if shown.first == "One" else "b")


def test_begun_pairs_are_finished_and_then_the_least_covered_generators_meet(view):
    view.add(*(pair(n, b=b) for b in ("beta", "gamma") for n in range(3)))
    for _ in range(2):
        view.add(view.vote(view.next_pair("r1", 2).key, "r1", "tie"))
    assert sorted(cast(view, "model_b")) == ["beta", "gamma"]
    view.add(view.vote(view.next_pair("r2", 2).key, "r2", "tie"))
    assert len(set(cast(view, "pair_id"))) == 2
    assert [view.progress(rater, 2) for rater in ("r1", "r2", "r3")] == [(2, 4), (1, 5), (0, 5)]


def test_a_pair_is_not_offered_again_once_voted_on_or_skipped_but_a_judges_vote_leaves_it_open(view):
    view.add(pair(1), pair(1).vote("ab", "tie", rater="j", rater_kind="judge"))
    key = view.next_pair("r1", 1).key
    assert view.next_pair("r1", 3, skipped=[key]) is None
    view.add(view.vote(key, "r1", "first"))
    assert view.next_pair("r1", 3) is None
    assert view.next_pair("r2", 1) is None


def test_a_later_vote_corrects_and_a_bad_one_is_skipped_and_unnamed_ones_all_count(view):
    same = {"model_a": "alpha", "model_b": "beta"}
    named = [Vote(**same, winner=winner, pair_id="1", rater="r1") for winner in ("a", "a", "b")]
    view.add(*named, b"{", *[Vote(**same, winner="tie")] * 2)
    assert cast(view) == ["b", "tie", "tie"]


def test_a_vote_takes_lengths_from_its_pair_and_outlives_it(view):
    view.add(Vote(pair_id=pair(1).id, model_a="beta", model_b="alpha", winner="a"), pair(1))
    assert cast(view, "extra_length_a") == [4]
    view.forget_pairs_before(6)
    assert (view.next_pair("r1", 3), cast(view)) == (None, ["a"])


def test_an_erased_pair_stays_gone_and_the_copies_of_other_votes_do_not_count_again(view):
    unnamed = Vote(model_a="alpha", model_b="beta", winner="a")
    gone = [pair(1), pair(1).vote("ab", "tie", rater="r1", rater_kind="person")]
    view.add(unnamed, *gone, Erasure(digest=id_digest(pair(1).id).hex()), *gone)
    view.add(unnamed, headers=[("copy-of", b"0")])
    assert (view.next_pair("r2", 3), cast(view)) == (None, ["a"])
