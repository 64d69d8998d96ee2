"""How far votes can be trusted: agreement with people, and the pull of position and length."""

import math
from typing import Any

import numpy as np

from monitoring.ranking.counting import swaps
from monitoring.ranking.table import LOSS, TIE, WIN, VoteTable
from monitoring.statistics.agreement import krippendorff_alpha, pair_figures
from monitoring.statistics.estimate import Estimate, Floats, Ints, Z, bounded, proportion, ratio, resample, summarise

_OUTCOMES = np.arange(3.0)


def tally(votes: VoteTable, pairs: int) -> Ints:
    """A row for each pair, with its count of each outcome."""
    return np.bincount(votes.pair * 3 + votes.points, minlength=pairs * 3).reshape(pairs, 3)


def biases(cast: VoteTable) -> dict[str, Any]:
    """From first runs only, since a pair is run again just when it flipped."""
    votes = cast.take(cast.rerun == 0)
    both_orders, consistent = swaps(votes, votes.sittings())
    side = votes.points - TIE
    return {
        "votes": len(cast),
        "tie_share": proportion(int((side == 0).sum()), len(votes)).json(),
        "both_orders": int(both_orders.sum()),
        "consistent": int(consistent.sum()),
        "swap_consistency": proportion(int(consistent.sum()), int(both_orders.sum())).json(),
        "first_position_share": _share_for(votes.first * side).json(),
        "longer_text_share": _share_for(votes.longer * side).json(),
    }


def among_people(panels: Ints) -> dict[str, Any]:
    """The chance that two people who voted on one pair agree."""
    panels = panels[panels.sum(1) > 1]

    def agreement(counts: Ints) -> Estimate:
        return _mean_share((counts * (counts - 1)).sum(1), counts.sum(1) * (counts.sum(1) - 1))

    return {
        "agreement": agreement(panels).json(),
        "agreement_without_ties": agreement(panels[:, [LOSS, WIN]]).json(),
        "alpha": krippendorff_alpha(panels, np.ones(len(panels)), _OUTCOMES, "nominal").json(),
    }


def with_people(cast: VoteTable, counted: VoteTable, panels: Ints) -> dict[str, Any]:
    """The chance that a judge agrees with a person on one pair, to set beside `among_people`.

    A flipped pair has no winner and is left out, which flatters the judge. `agreement_by_order` leaves out nothing.
    """

    def agreement(votes: VoteTable, counts: Ints) -> Estimate:
        return _mean_share(counts[votes.pair, votes.points], counts[votes.pair].sum(1))

    met = panels[counted.pair]
    clear = (met == met.max(1, keepdims=True)).sum(1) == 1
    kappa = pair_figures(counted.points[clear], met[clear].argmax(1), np.ones(clear.sum()), _OUTCOMES, ordered=False)
    return {
        "agreement": agreement(counted, panels).json(),
        "agreement_without_ties": agreement(
            counted.take(counted.points != TIE), np.where(_OUTCOMES == TIE, 0, panels)
        ).json(),
        "agreement_by_order": {
            order: agreement(cast.take((cast.first == side) & (cast.rerun == 0)), panels).json()
            for order, side in (("ab", 1), ("ba", -1))
        },
        "cohen_kappa": kappa["cohen_kappa"].json(),
    }


def busiest(votes: VoteTable, panels: Ints, most: int) -> list[dict[str, Any]]:
    """The named raters with the most votes, and the signs of a careless one."""
    counts, rows = np.bincount(votes.rater, minlength=len(votes.raters)), []
    named = [number for number in np.argsort(-counts, kind="stable") if counts[number] and votes.raters[number].name]
    for number in named[:most]:
        own = votes.take(np.flatnonzero(votes.rater == number))
        rows.append(
            {
                "rater": votes.raters[number].name,
                "votes": len(own),
                "share": len(own) / len(votes),
                "first_position_share": _share_for(own.first * (own.points - TIE)).json(),
                "agreement": _mean_share(panels[own.pair, own.points] - 1, panels[own.pair].sum(1) - 1).json(),
            }
        )
    return rows


def rank_agreement(one: Floats, other: Floats) -> dict[str, Any]:
    """Rank correlations of two ratings of the same generators; intervals by Fieller, Hartley and Pearson (1957)."""
    size = len(one)
    # Equal ratings must not be told apart by rounding error.
    above = [np.sign(np.round(each[:, None] - each, 6)) for each in (one, other)]
    if not above[0].any() or not above[1].any():
        return dict.fromkeys(("spearman", "kendall"), Estimate(n=size).json())

    def correlation(x: Floats, y: Floats, variance: float, lost: int) -> dict[str, Any]:
        value = float((x * y).sum() / math.sqrt((x * x).sum() * (y * y).sum()))
        if size <= lost:
            return bounded(value, -1, 1, size).json()
        # A perfect match of a few generators is no certainty: it counts as half a swap of neighbours.
        limit = 1 - 2 / (size * (size - 1))
        centre, reach = math.atanh(max(-limit, min(limit, value))), Z * math.sqrt(variance / (size - lost))
        return bounded(value, math.tanh(centre - reach), math.tanh(centre + reach), size).json()

    return {
        "spearman": correlation(above[0].sum(1), above[1].sum(1), 1.06, 3),
        "kendall": correlation(above[0], above[1], 0.437, 4),
    }


def _share_for(favoured: Ints) -> Estimate:
    """Of the votes that went for (1) or against (−1) something, the share for it."""
    return proportion(int((favoured > 0).sum()), int(np.count_nonzero(favoured)))


def _mean_share(hits: Ints, chances: Ints) -> Estimate:
    """The mean of hits ÷ chances over the pairs that have any: a pair counts once, however many voted on it."""
    shares, kinds = np.unique(hits[chances > 0] / chances[chances > 0], return_inverse=True)
    features = np.column_stack([shares, np.ones(len(shares))])
    totals = resample(kinds, np.ones(len(kinds)), lambda seen: features[seen], np.array([[0.0, 1], [1, 1]]))
    return summarise(ratio(totals[:, 0], totals[:, 1]), len(kinds))
