"""Where a ranking says less than it seems to."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from monitoring.ranking.bradley_terry import conceded
from monitoring.ranking.meetings import Meetings, components
from monitoring.ranking.table import VoteTable
from monitoring.statistics.estimate import Bools, Z

THIN_VOTES = 10
LISTED = 10
"""The most examples that are listed of anything."""


def limits(votes: VoteTable, meetings: Meetings) -> dict[str, Any]:
    names, score = votes.models, meetings.score
    played = meetings.games.sum(1) > 0
    return {
        "groups": [[names[each] for each in members] for members in meetings.groups()],
        "unbeaten": list(compress(names, played & (score.sum(0) == 0))),
        "winless": list(compress(names, played & (score.sum(1) == 0))),
        "regularised": bool(conceded(meetings).any()),
        "coverage": _coverage(names, meetings),
        "cycles": _cycles(names, meetings),
        "inputs": _inputs(votes),
    }


def _coverage(names: Sequence[str], meetings: Meetings) -> dict[str, Any]:
    played = meetings.games.any(1)
    one, other = np.nonzero(np.triu(np.outer(played, played), 1))
    games = meetings.games[one, other]
    fewest = [each for each in np.argsort(games, kind="stable")[:LISTED] if games[each] < THIN_VOTES]
    return {
        "possible": len(games),
        "never_met": int((games == 0).sum()),
        "thin": int(((games > 0) & (games < THIN_VOTES)).sum()),
        "thinnest": [{"model_a": names[one[i]], "model_b": names[other[i]], "votes": int(games[i])} for i in fewest],
    }


def _cycles(names: Sequence[str], meetings: Meetings) -> list[dict[str, Any]]:
    """Each generator beats the next more often than not, and the last the first. In a clear one, beyond chance."""
    lead = meetings.wins - meetings.wins.T
    clear = _short_cycles(lead > Z * np.sqrt(meetings.wins + meetings.wins.T))
    rest = [cycle for cycle in _short_cycles(lead > 0) if cycle not in clear]
    return [{"models": [names[i] for i in cycle], "clear": cycle in clear} for cycle in (clear + rest)[:LISTED]]


def _short_cycles(beats: Bools) -> list[tuple[int, ...]]:
    """The shortest cycle through each of the first few generators that lie on one."""
    tier, graph = components(beats), csr_array(beats)
    cycles: list[tuple[int, ...]] = []
    for start in np.flatnonzero(np.bincount(tier)[tier] > 1):
        if len(cycles) < LISTED and not any(start in cycle for cycle in cycles):
            reached, before = breadth_first_order(graph, start)
            path = [int(reached[beats[reached, start].argmax()])]
            while path[-1] != start:
                path.append(int(before[path[-1]]))
            cycles.append(tuple(reversed(path)))
    return cycles


def _inputs(votes: VoteTable) -> dict[str, Any]:
    """Where votes do not name their input, each pair stands for one."""
    known = votes.input >= 0
    counts = np.r_[np.bincount(votes.input[known]), np.bincount(votes.pair[~known])]
    return {
        "distinct": int(np.count_nonzero(counts)),
        "top_share": float(counts.max() / len(votes)) if len(votes) else None,
        "named": bool(known.any()),
    }
