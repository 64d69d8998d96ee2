"""One say for each rater on each pair."""

from typing import NamedTuple

import numpy as np

from monitoring.ranking.table import VoteTable
from monitoring.statistics.estimate import Bools, Ints
from schemas.pairs import RERUNS


class Counted(NamedTuple):
    votes: VoteTable
    """The votes that count, in arrival order."""
    flipped: int
    """Pairs left out because a rater's winner changed with the order, and no rerun settled it."""
    repeated: int
    """Votes left out because the same rater had cast that very vote."""


class Swaps(NamedTuple):
    """For each sitting: whether it covers both orders, and if so whether it names one winner."""

    both_orders: Bools
    consistent: Bools


def swaps(votes: VoteTable, sitting: Ints) -> Swaps:
    size = np.bincount(sitting)
    both_orders = np.abs(np.bincount(sitting, votes.first)) < size
    # The points are all equal exactly when their variance is 0.
    unanimous = np.bincount(sitting, votes.points**2) * size == np.bincount(sitting, votes.points) ** 2
    return Swaps(both_orders, both_orders & unanimous)


def count(votes: VoteTable) -> Counted:
    """Both orders of a pair are one vote if they agree and none if they do not. Only a pair's last run counts."""
    sitting = votes.sittings()
    if sitting.max(initial=-1) + 1 == len(votes):
        return Counted(votes, 0, 0)
    distinct = len(np.unique(((sitting * (RERUNS + 1) + votes.rerun) * 3 + votes.points) * 2 + (votes.first > 0)))
    repeated = len(votes) - distinct

    last_run = np.zeros(len(votes), dtype=np.int64)
    np.maximum.at(last_run, sitting, votes.rerun)
    latest = votes.rerun == last_run[sitting]
    votes, sitting = votes.take(latest), sitting[latest]

    both_orders, consistent = swaps(votes, sitting)
    flipped = both_orders & ~consistent
    once = np.sort(np.unique(sitting * 3 + votes.points, return_index=True)[1])
    return Counted(votes.take(once[~flipped[sitting[once]]]), int(flipped.sum()), repeated)
