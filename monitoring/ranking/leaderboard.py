"""The whole result of ranking, as plain JSON."""

from collections import Counter
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np

from monitoring.ranking import voters
from monitoring.ranking.bradley_terry import Ratings, bradley_terry
from monitoring.ranking.counting import count
from monitoring.ranking.limits import LISTED, limits
from monitoring.ranking.meetings import Meetings
from monitoring.ranking.methods import Method
from monitoring.ranking.notes import notes
from monitoring.ranking.online import elo, trueskill
from monitoring.ranking.table import Rater, VoteTable, same_name
from monitoring.statistics.estimate import Estimate, Floats, Z, proportion
from schemas.errors import BadInput

JUDGES = 20
"""The most judges whose figures are worked out: the busiest, and the one that is ranked by."""


class _Electorate:
    """All people, or one judge."""

    def __init__(self, cast: VoteTable) -> None:
        self.cast = cast
        self.counted, flipped, repeated = count(cast)
        self.games = self.counted.take(self.counted.a != self.counted.b)
        self.left_out = {
            "flipped": flipped,
            "repeated": repeated,
            "same_generator": len(self.counted) - len(self.games),
        }
        self.meetings = Meetings.of(self.games)
        self._ratings: dict[Method, Ratings] = {}

    def ratings(self, method: Method) -> Ratings:
        if method not in self._ratings:
            if method == "bradley-terry" and len(self.games):
                self._ratings[method] = bradley_terry(self.games, self.meetings)
            else:
                self._ratings[method] = (trueskill if method == "trueskill" else elo)(self.games)
        return self._ratings[method]


def leaderboard(votes: VoteTable, method: Method = "bradley-terry", judge: str | None = None) -> dict[str, Any]:
    """Ranks by `judge`, else by people, else by the judge with the most votes."""
    people = _Electorate(votes.of_raters(lambda rater: not rater.is_judge))
    judges = _judges(votes, judge)
    chosen = next(iter(judges)) if judges and (judge is not None or not len(people.cast)) else None
    ranked = people if chosen is None else judges[chosen]
    panels = voters.tally(people.counted, int(votes.pair.max(initial=-1)) + 1)
    seen = np.bincount(np.r_[ranked.cast.a, ranked.cast.b], minlength=len(votes.models)) > 0
    board = {
        "method": method,
        "judge": chosen,
        "votes": len(ranked.games),
        "models": _standings(ranked, method),
        "unranked": list(compress(votes.models, seen & ~ranked.meetings.games.any(1))),
        "left_out": ranked.left_out,
        "head_to_head": _head_to_head(ranked),
        "limits": limits(ranked.games, ranked.meetings),
        "humans": {
            **voters.biases(people.cast),
            **voters.among_people(panels),
            "raters": int(np.count_nonzero(np.bincount(people.cast.rater))),
            "busiest": voters.busiest(people.counted, panels, LISTED),
        },
        "judges": {
            name: {
                **voters.biases(each.cast),
                **voters.with_people(each.cast, each.counted, panels),
                "rank_agreement": voters.rank_agreement(*_comparable(people, each, method)),
            }
            for name, each in judges.items()
        },
    }
    return board | {"notes": notes(board, votes.guessed)}


def with_pass_rates(board: dict[str, Any], outcomes: Iterable[tuple[str | None, str, int]]) -> dict[str, Any]:
    """The board with the share of each generator's first drafts that passed, from (generator, outcome, count)."""
    decided: Counter[str] = Counter()
    passed: Counter[str] = Counter()
    for generator, outcome, number in outcomes:
        decided[same_name(generator or "")] += number
        passed[same_name(generator or "")] += number if outcome == "served" else 0

    def rate(name: str) -> dict[str, Any]:
        return proportion(passed[name], decided[name]).json()

    return board | {"models": [row | {"gate_pass_rate": rate(same_name(row["model"]))} for row in board["models"]]}


def _judges(votes: VoteTable, wanted: str | None) -> dict[str, _Electorate]:
    """The wanted one first, then by their number of votes."""
    counts = np.bincount(votes.rater, minlength=len(votes.raters))
    busiest: list[Rater] = [votes.raters[i] for i in np.argsort(-counts, kind="stable") if votes.raters[i].is_judge]
    if wanted is not None:
        busiest.sort(key=lambda rater: same_name(rater.name) != same_name(wanted))
        if not busiest or same_name(busiest[0].name) != same_name(wanted):
            names = ", ".join(rater.name for rater in busiest[:JUDGES]) or "none"
            raise BadInput(f"no votes are by a judge named {wanted!r}; the judges are: {names}")
    return {rater.name: _Electorate(votes.of_raters(rater.__eq__)) for rater in busiest[:JUDGES]}


def _standings(ranked: _Electorate, method: Method) -> list[dict[str, Any]]:
    """Ranks are within a group. A rank's range reaches as far as the intervals overlap."""
    names, meetings, rows = ranked.games.models, ranked.meetings, []
    rating, margin = ranked.ratings(method)
    # Rounded, so that the order in which votes were added up does not show.
    level, margin = rating.round(6), margin.round(6)
    low, high = rating - margin, rating + margin
    for group, members in enumerate(meetings.groups(), 1):
        for each in members[np.argsort(-level[members], kind="stable")]:
            rows.append(
                {
                    "model": names[each],
                    "rating": float(rating[each]),
                    "low": float(low[each]),
                    "high": float(high[each]),
                    **({"sigma": float(margin[each] / Z)} if method == "trueskill" else {}),
                    "group": group,
                    "rank": 1 + int((level[members] > level[each]).sum()),
                    "best_rank": 1 + int((low[members] > high[each]).sum()),
                    "worst_rank": int((high[members] >= low[each]).sum()),
                    "wins": int(meetings.wins[each].sum()),
                    "ties": int(meetings.ties[each].sum()),
                    "losses": int(meetings.wins[:, each].sum()),
                    "gate_pass_rate": Estimate().json(),
                }
            )
    return rows


def _head_to_head(ranked: _Electorate) -> list[dict[str, Any]]:
    names, meetings = ranked.games.models, ranked.meetings
    a, b = np.nonzero(np.triu(meetings.games))
    columns = (a, b, meetings.wins[a, b], meetings.ties[a, b], meetings.wins[b, a])
    return [
        {"model_a": names[one], "model_b": names[other], "wins_a": won, "ties": tied, "wins_b": lost}
        for one, other, won, tied, lost in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _comparable(one: _Electorate, other: _Electorate, method: Method) -> tuple[Floats, Floats]:
    """Both ratings of the largest set of generators that is within one group for each."""
    together = one.meetings.group * len(one.meetings.group) + other.meetings.group
    keys, counts = np.unique(together, return_counts=True)
    if counts.max() < 2:
        return np.empty(0), np.empty(0)
    shared = together == keys[counts.argmax()]
    return one.ratings(method).rating[shared], other.ratings(method).rating[shared]
