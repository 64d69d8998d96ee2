from hypothesis import given
from hypothesis import strategies as st

from workers.stream.lane import Lane


@given(st.integers(0, 5), st.lists(st.integers(0, 20), max_size=60))
def test_the_commit_is_always_the_first_unfinished_offset(start, finishes):
    lane, finished = Lane(start), set(range(start))
    for offset in finishes:
        lane.finish(offset)
        finished.add(offset)
        assert lane.commit_to == min(set(range(22)) - finished)
        assert {each for each in range(22) if lane.is_finished(each)} == finished


@given(st.permutations(range(30)))
def test_any_order_of_finishing_ends_with_everything_committed_and_nothing_held(order):
    lane = Lane(0)
    for offset in order:
        lane.finish(offset)
    assert (lane.commit_to, lane._finished) == (30, set())
