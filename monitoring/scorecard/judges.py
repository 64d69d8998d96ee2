"""A judge's figures against the panel."""

from dataclasses import replace

import numpy as np

from monitoring.scorecard.drift import CLASSES
from monitoring.scorecard.panel import Answers, Panel
from monitoring.scorecard.report_types import Confusion
from monitoring.statistics.accuracy import CLASS_METRICS, class_figures, reasoning_figures
from monitoring.statistics.agreement import pair_figures
from monitoring.statistics.calibration import calibration_figures
from monitoring.statistics.estimate import Bools, Estimate, Floats, ratio, resample, share, summarise, typical
from monitoring.statistics.sequential import leave_one_out


def figures(panel: Panel, answers: Answers, rows: Bools) -> dict[str, Estimate]:
    """Against the majority, on the chosen cases where the panel is not tied."""
    judged, weights = rows & (answers.marks >= 0), panel.weights
    scored, split = judged & (panel.majority >= 0), judged & panel.decided
    right, judge_fails = answers.marks == panel.majority, panel.failing(answers.marks)
    bad = split & panel.fails
    found = dict.fromkeys([*CLASS_METRICS, "reasoning_agreement", "right_reason_recall"], Estimate())
    if split.any():
        found |= class_figures(panel.fails[split], judge_fails[split], weights[split])
    if not np.isnan(answers.matches[bad]).all():
        found |= reasoning_figures(judge_fails[bad], answers.matches[bad], weights[bad])
    found |= {"accuracy": share(right[scored], weights[scored]), "mae": Estimate()}
    found |= pair_figures(answers.marks[scored], panel.majority[scored], weights[scored], panel.points, panel.ordered)
    return found | calibration_figures(*confidences(panel, answers, rows))


def confusion(panel: Panel, answers: Answers) -> Confusion:
    scored = (answers.marks >= 0) & (panel.majority >= 0)
    cells, size = (panel.majority * len(panel.marks) + answers.marks)[scored], len(panel.marks)
    return Confusion(
        labels=panel.marks,
        counts=np.bincount(cells, minlength=size * size).reshape(size, size).tolist(),
        weighted=np.bincount(cells, panel.weights[scored], size * size).round(6).reshape(size, size).tolist(),
    )


def confidences(panel: Panel, answers: Answers, rows: Bools) -> tuple[Floats, Bools, Floats]:
    """Of the chosen cases that have a confidence and a majority: the confidence, whether it was right, the weight."""
    sure = rows & (answers.marks >= 0) & (panel.majority >= 0) & ~np.isnan(answers.confidence)
    return answers.confidence[sure], (answers.marks == panel.majority)[sure], panel.weights[sure]


def shortfalls(panel: Panel, answers: Answers, rows: Bools) -> dict[str, Estimate]:
    """How far the judge falls short of a rater, when each is scored against the other raters."""
    rows = rows & (answers.marks >= 0) & (panel.size > 1)
    size, marks, weights = panel.size[rows], answers.marks[rows], panel.weights[rows]
    if not panel.has_classes:
        apart = np.abs(panel.points[:, None] - panel.points) / max(np.ptp(panel.points), 1)
        to_panel = panel.counts[rows] @ (apart if panel.ordered else apart > 0)
        of_judge = to_panel[np.arange(len(marks)), marks] / size
        of_raters = (to_panel * panel.counts[rows]).sum(1) / (size * (size - 1))
        return {"distance": _mean_gap(of_judge - of_raters, np.ones(len(marks)), weights)}
    found = {}
    for metric, fail in CLASSES.items():
        votes = panel.fail_votes[rows] if fail else size - panel.fail_votes[rows]
        gaps, counted = leave_one_out(votes, size, panel.failing(answers.marks)[rows] == fail)
        found[metric] = _mean_gap(gaps, counted, weights)
        if fail and panel.allowance[rows].any() and found[metric].value is not None:
            at_best = _mean_gap(gaps - panel.allowance[rows], counted, weights)
            found[metric] = replace(found[metric], low=max(-1, min(at_best.low or 0, found[metric].low or 0)))
    return found


def _mean_gap(gaps: Floats, counted: Floats, weights: Floats) -> Estimate:
    patterns, kinds = np.unique((gaps + 1j * counted).round(9), return_inverse=True)
    features, prior = np.column_stack([patterns.real, patterns.imag]), np.array([[0.5, 1], [-0.5, 1]])
    totals = resample(kinds, weights, lambda seen: features[seen], prior * typical(weights), 2)
    return summarise(ratio(totals[:, 0], totals[:, 1]), int((counted > 0).sum()))
