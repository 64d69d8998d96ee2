"""Thresholds with a guarantee: with 95% confidence, at most a given share of a class scores beyond its threshold.

With independent rows this is the exact binomial bound on an order statistic, as in Neyman–Pearson classification (Tong,
Feng and Li, 2018). Rows that share a context tend to err together, so they count as fewer rows, by the design effect
of Korn and Graubard (1998). That part is an approximation, which `python -m benchmarks.screens` checks.
"""

import numpy as np
from scipy import special

from monitoring.statistics.estimate import Floats, Ints

CONFIDENCE = 0.95


def threshold(scores: Floats, groups: Ints, allowance: float) -> float | None:
    """The lowest score that at most `allowance` of this class exceeds. None if the rows are too few to say."""
    if not len(scores):
        return None
    allowed = errors_allowed(len(scores), allowance, design_effect(scores, groups, max(0.1, 2 * allowance)))
    return None if allowed is None else float(np.sort(scores)[-1 - allowed])


def errors_allowed(rows: int, allowance: float, effect: float = 1.0) -> int | None:
    """The most errors among these rows whose Clopper–Pearson upper limit is within the allowance."""
    errors = np.arange(min(rows, int(rows * allowance) + 1))
    within = special.betaincinv(errors / effect + 1, (rows - errors) / effect, CONFIDENCE) <= allowance
    return int(within.sum()) - 1 if within.any() else None


def fewest_rows(allowance: float) -> int:
    """How many independent rows a class needs to have a threshold at all: 59 for an allowance of 5%."""
    return int(np.ceil(np.log1p(-CONFIDENCE) / np.log1p(-allowance)))


def design_effect(scores: Floats, groups: Ints, tail: float) -> float:
    """How many rows are worth one independent row, judged by how the highest `tail` of the scores gathers in groups.

    It is at least 1, and at most what it would be if each group's rows were copies of one another. A tail as narrow as
    the allowance holds too few rows: in simulation the effect then came out too low, and the bound failed.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if_copies = float((sizes**2).sum() / len(scores))
    high = scores >= np.quantile(scores, 1 - tail)
    if len(sizes) == 1 or high.all():
        return if_copies
    centred = high - high.mean()
    # Where one group holds much of the sample, it pulls the mean toward itself and hides its own deviation.
    effect = (np.bincount(group, centred) ** 2).sum() / (centred**2).sum() / (1 - if_copies / len(scores))
    few_groups = (special.stdtrit(len(sizes) - 1, CONFIDENCE) / special.ndtri(CONFIDENCE)) ** 2
    return float(np.clip(effect * few_groups, 1, if_copies))


def beats_chance(answered: int, rows: int, allowance: float) -> bool:
    """Whether a threshold answers rightly for more of a class than a coin could within the allowance."""
    return answered > 0 and bool(special.betaincinv(answered, rows - answered + 1, 1 - CONFIDENCE) > allowance)


def expected_thresholds(scores: Floats, rows: int, allowance: float) -> Floats:
    """Equally likely values of the threshold that `rows` further independent rows like these would give."""
    allowed = errors_allowed(rows, allowance)
    if allowed is None or not len(scores):
        return np.array([np.inf])
    shares_below: Floats = special.betaincinv(rows - allowed, allowed + 1, np.linspace(0.02, 0.98, 25))
    return np.quantile(scores, shares_below)
