"""The sequential tests behind drift: bets against the judge that are fair as long as it has not slipped.

Each item multiplies a stake by 1 + x, where x > −1 has mean 0 or less for a sound judge. The logarithms are summed
as in Page's CUSUM (1954), so an alarm at threshold h takes at least eʰ items to come by chance (Lorden, 1971).
"""

from typing import NamedTuple

import numpy as np

from monitoring.statistics.estimate import Bools, Floats, Ints, ratio, wilson

THRESHOLDS = {
    ("specificity", "all"): 8.1,
    ("recall", "all"): 7.8,
    ("reasoning_agreement", "all"): 8.5,
    ("specificity", "new"): 8.8,
    ("recall", "new"): 9.2,
    ("reasoning_agreement", "new"): 9.2,
}
"""They share out the allowed false alarms; `python -m benchmarks.drift` measures the result."""

_LARGEST_LOSS = 0.75


class Watch(NamedTuple):
    """One test's course. An episode runs from the item that raised the alarm to the one that ended it, if any has."""

    episodes: list[tuple[int, int | None]]
    statistic: float
    threshold: float


def watch(steps: Floats, threshold: float) -> Watch:
    """An episode begins when the sum reaches the threshold, where it is capped, and ends when it is back at 0."""
    episodes: list[tuple[int, int | None]] = []
    total, began = 0.0, None
    moving = np.flatnonzero(steps)
    for index, step in zip(moving.tolist(), steps[moving].tolist(), strict=True):
        total += step
        if total >= threshold:
            total, began = threshold, index if began is None else began
        elif total <= 0:
            if began is not None:
                episodes.append((began, index))
            total, began = 0.0, None
    return Watch(episodes + ([] if began is None else [(began, None)]), total, threshold)


def leave_one_out(votes: Ints, raters: Ints, judge_agrees: Bools) -> tuple[Floats, Floats]:
    """Leave each rater out in turn; where most of the others vote for the class, score that rater and the judge.

    Gives, per item, how much more often the left-out rater was right than the judge, and how often the class was the
    others' answer. If the judge is one more rater, the first has mean 0 however hard the items are.
    """
    panel = raters > 1
    voter_out = (panel & (2 * (votes - 1) > raters - 1)) * votes / raters
    dissenter_out = (panel & (2 * votes > raters - 1)) * (raters - votes) / raters
    return np.where(judge_agrees, -dissenter_out, voter_out), voter_out + dissenter_out


def fair_steps(gaps: Floats, judge_agrees: Bools, weights: Floats, rounds: Ints) -> Floats:
    """Bets on `leave_one_out` gaps, weighted, and scaled within each round to suit that round's weights.

    A gap is at most 1, and then the judge disagreed; it is at least −½, and then the judge agreed. The scale is the
    mix of the two sides' weights that makes the stake grow fastest, but never risks more than _LARGEST_LOSS of it.
    It depends on the judge's answers and the weights alone, never on the labels.
    """
    if not len(gaps):
        return gaps
    winning, losing = (_typical(weights * side, rounds) for side in (~judge_agrees, judge_agrees))
    mix = np.nan_to_num(0.75 * winning + 0.25 * losing, nan=0) + np.isnan(winning + losing) * np.fmax(winning, losing)
    scale = np.maximum(mix, _heaviest(weights * judge_agrees, rounds) / (2 * _LARGEST_LOSS))
    return _growth(gaps * weights / scale[rounds])


def reasoning_steps(raters_match: Floats, judge_matches: Floats, weights: Floats, rounds: Ints) -> Floats:
    """Bets that raters' rationales match each other more often than they match the judge's reason. NaN is no bet."""
    gaps = np.nan_to_num(raters_match - judge_matches)
    weights = weights * ~np.isnan(judge_matches)
    return _growth(_LARGEST_LOSS * gaps * np.nan_to_num(ratio(weights, _heaviest(weights, rounds)[rounds])))


def level_steps(
    in_class: Bools, wrong: Bools, weights: Floats, rounds: Ints, *, approved: float | None, learn: int
) -> Floats:
    """For one rater: bets that the judge errs on the class more often than it did.

    `approved` is the error rate at approval. Without one, the rate comes from the earlier of the first `learn` items,
    raised by 1.25 standard errors to allow for its own noise.
    """
    if approved is None:
        counted = weights * in_class * (np.arange(len(weights)) < learn)
        total, errors, squares = (np.r_[0, part.cumsum()[:-1]] for part in (counted, counted * wrong, counted**2))
        _, allowed = wilson(np.clip(ratio(errors, total), 0, 1), total**2 / np.where(squares, squares, np.nan), z=1.25)
    else:
        allowed = np.full(len(weights), approved)
    allowed = np.maximum(np.nan_to_num(allowed, nan=1), 0.02)
    return _growth(0.2 * in_class * (wrong / allowed - 1) * weights / _heaviest(weights, rounds)[rounds])


def _growth(bets: Floats) -> Floats:
    return np.log1p(np.maximum(bets, -_LARGEST_LOSS))


def _typical(weights: Floats, rounds: Ints) -> Floats:
    total = np.bincount(rounds, weights)
    return np.bincount(rounds, weights**2) / np.where(total, total, np.nan)


def _heaviest(weights: Floats, rounds: Ints) -> Floats:
    most = np.zeros(rounds.max(initial=0) + 1)
    np.maximum.at(most, rounds, weights)
    return most
