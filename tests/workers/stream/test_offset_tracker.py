from hypothesis import given
from hypothesis import strategies as st

from workers.stream.offset_tracker import OffsetTracker


@given(st.integers(0, 5), st.lists(st.integers(0, 20), max_size=60))
def test_the_commit_is_always_the_first_unfinished_offset(start, finishes):
    tracker, finished = OffsetTracker(start), set(range(start))
    for offset in finishes:
        tracker.finish(offset)
        finished.add(offset)
        assert tracker.commit_to == min(set(range(22)) - finished)
        assert {each for each in range(22) if tracker.is_finished(each)} == finished


@given(st.permutations(range(30)))
def test_any_order_of_finishing_ends_with_everything_committed_and_nothing_held(order):
    tracker = OffsetTracker(0)
    for offset in order:
        tracker.finish(offset)
    assert (tracker.commit_to, tracker._finished) == (30, set())
