"""A judge's passes and fails against the panel's, with fail as the class that matters."""

import numpy as np

from monitoring.statistics.estimate import Bools, Estimate, Floats, ratio, resample, share, summarise, typical

CLASS_METRICS = ("specificity", "recall", "precision", "f1", "passed_but_bad")


def class_figures(panel_fails: Bools, judge_fails: Bools, weights: Floats) -> dict[str, Estimate]:
    """Specificity is the share of the panel's fails that the judge caught, and recall that of its passes kept.

    Precision and F1 are those of the fail class. `passed_but_bad` is the share of the judge's passes that people fail.
    """
    agree = panel_fails == judge_fails
    # Samples are stratified by the judge's answer, so each answer has its own typical weight.
    scales = [
        typical(weights[side]) * weights[side].mean() / weights.mean() if side.any() else 1.0
        for side in (~judge_fails, judge_fails)
    ]
    totals = resample(panel_fails * 2 + judge_fails, weights, lambda cells: np.eye(4)[cells], np.diag(scales * 2))
    kept, lost, missed, caught = totals.T

    def within(group: Bools, hits: Floats, misses: Floats) -> Estimate:
        if len(weights) and weights.min() == weights.max():
            return share(agree[group], weights[group])
        return summarise(ratio(hits, hits + misses), int(group.sum()))

    return {
        "specificity": within(panel_fails, caught, missed),
        "recall": within(~panel_fails, kept, lost),
        "precision": share(agree[judge_fails], weights[judge_fails]),
        "f1": summarise(ratio(2 * caught, 2 * caught + lost + missed), int((panel_fails | judge_fails).sum())),
        "passed_but_bad": share(panel_fails[~judge_fails], weights[~judge_fails]),
    }


def reasoning_figures(caught: Bools, same: Floats, weights: Floats) -> dict[str, Estimate]:
    """Over the panel's fails. `same` is the share of rationales that match the judge's reason, NaN if unknown.

    A reason is right if it matches at least half of them. Fails that were caught but not compared are taken to be
    like those that were.
    """
    compared = caught & ~np.isnan(same)
    right = compared & (same >= 0.5)
    kinds = caught.astype(np.int64) + compared + right
    missed, unknown, wrong, matched = resample(kinds, weights, lambda seen: np.eye(4)[seen], np.eye(4)[[0, 2, 3]]).T
    found = unknown + wrong + matched
    return {
        "reasoning_agreement": share(right[compared], weights[compared]),
        "right_reason_recall": summarise(
            np.where(found > 0, ratio(matched, matched + wrong), 0) * ratio(found, found + missed), len(caught)
        ),
    }
