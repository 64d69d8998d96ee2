"""The published band: judge ≥ mean(raters) − 2·sd(raters), each scored against the majority (Kong et al.)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitoring.scorecard.panel import Answers, Panel
from monitoring.statistics.estimate import Bools, Floats, Ints

_FEWEST_ITEMS = 5
"""Of a class, for a rater's score or the judge's to count."""


class Votes(NamedTuple):
    """One entry for each label: its item, its rater, and how far it agreed with the panel."""

    item: Ints
    rater: Ints
    right: Floats | Bools


@dataclass(frozen=True)
class Band:
    judge: float
    mean: float
    floor: float

    @property
    def below(self) -> bool:
        return self.judge < self.floor


def band(scored: Bools, judge_right: Floats | Bools, weights: Floats, votes: Votes) -> Band | None:
    """Over the `scored` items. None unless two raters have marked enough of them."""
    counted = scored[votes.item]
    rater, weight = votes.rater[counted], weights[votes.item[counted]]
    enough = np.bincount(rater) >= _FEWEST_ITEMS
    if enough.sum() < 2:
        return None
    scores = np.bincount(rater, weight * votes.right[counted])[enough] / np.bincount(rater, weight)[enough]
    judge = np.average(judge_right[scored], weights=weights[scored])
    return Band(*(round(float(x), 12) for x in (judge, scores.mean(), scores.mean() - 2 * scores.std(ddof=1))))


def bands(panel: Panel, answers: Answers, rows: Bools) -> dict[str, Band]:
    """For each metric that the chosen cases define."""
    rows = rows & (answers.marks >= 0) & panel.decided & (panel.size > 1)
    with_majority = panel.failing(panel.label_mark, panel.label_case) == panel.fails[panel.label_case]
    votes = Votes(panel.label_case, panel.label_rater, with_majority)
    right = panel.failing(answers.marks) == panel.fails
    # Rationales are compared as a panel, so each rater who failed the draft takes the panel's score.
    matched = Votes(*(part[with_majority] for part in (*votes[:2], answers.raters_match[panel.label_case])))
    compared = rows & panel.fails & ~np.isnan(answers.matches + answers.raters_match)
    found = {
        "specificity": band(rows & panel.fails, right, panel.weights, votes),
        "recall": band(rows & ~panel.fails, right, panel.weights, votes),
        "reasoning_agreement": band(compared, answers.matches, panel.weights, matched),
    }
    return {metric: one for metric, one in found.items() if one}
