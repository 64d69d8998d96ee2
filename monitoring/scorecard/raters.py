"""How well the people agree with each other: the standard that a judge is held to."""

from itertools import combinations

import numpy as np

from monitoring.scorecard.panel import Panel, commonest
from monitoring.scorecard.report_types import PairAgreement, RaterPair
from monitoring.statistics.agreement import (
    ENOUGH_SHARED,
    Level,
    fleiss_kappa,
    krippendorff_alpha,
    mean_pair_kappa,
    pair_figures,
)
from monitoring.statistics.estimate import Bools, Estimate, Ints

_PAIRED_RATERS = 12
"""Pairs are formed among this many of the busiest raters."""
_LISTED_RATERS = 200


def panel_figures(panel: Panel, rows: Bools, level: Level) -> dict[str, Estimate]:
    counts, weights, marks = panel.counts[rows], panel.weights[rows], panel.rater_marks(_PAIRED_RATERS)[rows]
    apart = np.abs(panel.points[:, None] - panel.points)
    distances = {"cohen_kappa": (apart > 0).astype(float)}
    if panel.ordered:
        distances |= {"cohen_kappa_linear": apart, "cohen_kappa_quadratic": apart**2}
    # In a crowd no two raters meet often, so their pairs are pooled, which is Fleiss' kappa.
    figures = {
        name: mean_pair_kappa(marks, weights, distance) or fleiss_kappa(counts, weights, distance)
        for name, distance in distances.items()
    }
    figures["fleiss_kappa"] = fleiss_kappa(counts, weights)
    figures["alpha"] = krippendorff_alpha(counts, weights, panel.points, level if panel.ordered else "nominal")
    levels: tuple[Level, ...] = ("nominal", "ordinal", "interval", "ratio") if panel.ordered else ()
    for name in levels:
        defined = name != "ratio" or panel.points.min() >= 0
        figures[f"alpha_{name}"] = krippendorff_alpha(counts, weights, panel.points, name) if defined else Estimate()
    return figures


def pair(panel: Panel, one: Ints, other: Ints) -> dict[str, Estimate]:
    """The agreement of two columns of marks, each a rater's or a judge's."""
    return pair_figures(one, other, panel.weights, panel.points, panel.ordered)


def rater_pairs(panel: Panel) -> list[RaterPair]:
    """Those that share enough items, or as many as any pair does."""
    marks = panel.rater_marks(_PAIRED_RATERS)
    shared = {
        (a, b): int(((marks[:, a] >= 0) & (marks[:, b] >= 0)).sum()) for a, b in combinations(range(marks.shape[1]), 2)
    }
    enough = max(1, min(ENOUGH_SHARED, max(shared.values(), default=0)))
    return [
        RaterPair(raters=sorted([panel.raters[a], panel.raters[b]]), **pair(panel, marks[:, a], marks[:, b]))
        for (a, b), n in shared.items()
        if n >= enough
    ]


def kappa_with_a_rater(panel: Panel, judge: Ints) -> Estimate:
    """A judge with single raters. That is the footing of the raters' own kappa, which a majority would flatter."""
    marks = np.column_stack([judge, panel.rater_marks(_PAIRED_RATERS)])
    return mean_pair_kappa(marks, panel.weights, 1 - np.eye(len(panel.marks)), first_only=True) or Estimate()


def against_raters(panel: Panel, judge: Ints) -> dict[str, PairAgreement]:
    """A judge with each of the busiest raters that it shares enough items with."""
    marks = panel.rater_marks(_PAIRED_RATERS)
    shared = ((marks >= 0) & (judge >= 0)[:, None]).sum(0)
    enough = max(1, min(ENOUGH_SHARED, shared.max(initial=0)))
    return {
        panel.raters[seat]: PairAgreement(**pair(panel, judge, marks[:, seat]))
        for seat in np.flatnonzero(shared >= enough)
    }


def against_the_rest(panel: Panel) -> dict[str, PairAgreement]:
    """Each rater against the majority of the others, where they have one."""
    rest = commonest(panel.counts[panel.label_case] - np.eye(len(panel.marks), dtype=np.int64)[panel.label_mark])
    figures = {}
    for seat, rater in enumerate(panel.raters[:_LISTED_RATERS]):
        own = panel.label_rater == seat
        weights = panel.weights[panel.label_case[own]]
        figures[rater] = PairAgreement(
            **pair_figures(panel.label_mark[own], rest[own], weights, panel.points, panel.ordered)
        )
    return figures
