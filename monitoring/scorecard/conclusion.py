"""Whether a judge is as good as a rater, in a word and in a sentence that gives the ground for it."""

from typing import NamedTuple

import numpy as np

from monitoring.scorecard.drift import Drift
from monitoring.scorecard.judges import shortfalls
from monitoring.scorecard.panel import Answers, Panel
from monitoring.scorecard.report_types import Basis, Conclusion
from monitoring.statistics.agreement import fleiss_kappa
from monitoring.statistics.estimate import Bools, Estimate

MARGINS = {"specificity": 0.15, "recall": 0.1, "distance": 0.1}
"""A judge is as good as a rater once the interval rules out falling this far short. Distance is a part of the scale."""
LEAST_KAPPA = 0.2
"""Raters whose kappa is surely below this are too close to chance for a judge to be held to them."""
_FEWEST_PANELS = 10
_FEWEST_PANELS_FOR_GUIDELINE = 30


class Concluded(NamedTuple):
    conclusion: Conclusion
    concluded_on: Basis
    summary: str
    shortfall: dict[str, Estimate]
    raters_kappa: Estimate


def conclude(panel: Panel, answers: Answers, drift: Drift | None) -> Concluded:
    """`drift` is None where the labels have no order in time. Then no order of them changes the result."""
    judged = (answers.marks >= 0) & (panel.size > 0)
    rows = judged & drift.since_recovery(len(judged)) if drift else judged
    gaps, kappa = shortfalls(panel, answers, rows), _raters_kappa(panel, rows)
    conclusion, summary = _against_raters(gaps, kappa, alone=2 * (panel.size[rows] > 1).sum() < rows.sum())
    basis: Basis = "all_labels"
    if drift and drift.active and drift.rule != "band" and conclusion in ("as_good", "too_few_labels"):
        conclusion, basis, summary = "worse", "drift", _drifting(drift)
    elif rows.sum() < judged.sum():
        basis = "since_recovery"
        summary += (
            f" This rests on the {rows.sum():,} drafts labelled since it recovered from drift; "
            f"the other figures cover all {judged.sum():,}."
        )
    if drift and drift.rule == "level" and conclusion == "too_few_labels":
        summary += " Drift is measured against the judge's level at approval, or on its first labels."
    if panel.unseen[judged].any():
        summary += (
            " Its specificity is understated: some drafts that it failed were revised, and no labelled draft "
            'stands for them. Review rounds with review.drafts = "all" include such drafts.'
        )
    return Concluded(conclusion, basis, summary, gaps, kappa)


def _raters_kappa(panel: Panel, rows: Bools) -> Estimate:
    """Fleiss' kappa on what the shortfall compares: pass and fail, or else the distance between points of the scale."""
    weights = panel.weights[rows]
    if panel.has_classes:
        return fleiss_kappa(np.column_stack([panel.size - panel.fail_votes, panel.fail_votes])[rows], weights)
    apart = np.abs(panel.points[:, None] - panel.points)
    return fleiss_kappa(panel.counts[rows], weights, apart if panel.ordered else None)


def _against_raters(gaps: dict[str, Estimate], kappa: Estimate, alone: bool) -> tuple[Conclusion, str]:
    agreement = f"their kappa is {kappa} on {kappa.n:,} drafts"
    if kappa.high is not None and kappa.high < LEAST_KAPPA and kappa.n >= _FEWEST_PANELS_FOR_GUIDELINE:
        return "guideline_needs_work", (
            f"The guideline needs work: the raters agree with each other little or no better than chance "
            f"({agreement}), so they set no standard for a judge."
        )
    measured = {metric: gap for metric, gap in gaps.items() if gap.n >= _FEWEST_PANELS and gap.value is not None}
    if behind := [f"{_words(metric)} by {gap}" for metric, gap in measured.items() if (gap.low or 0) > 0]:
        return "worse", f"Worse than a rater: it falls short in {' and in '.join(behind)}."
    if kappa.low is not None and kappa.low <= 0 and kappa.n >= _FEWEST_PANELS:
        return "too_few_labels", (
            f"Too few labels to tell whether the raters agree with each other better than chance ({agreement}). "
            "If they do not, the guideline needs work."
        )
    if len(measured) == len(gaps) and all((gap.high or 0) < MARGINS[metric] for metric, gap in gaps.items()):
        most = " and ".join(f"{max(gap.high or 0, 0):.2f} in {_words(metric)}" for metric, gap in gaps.items())
        return "as_good", f"As good as a rater: it falls short by at most {most}."
    if alone:
        return "too_few_labels", "Too few labels to compare it with a rater: most drafts have one rater."
    return "too_few_labels", (
        "Too few labels to say whether it is as good as a rater; `jurat plan` says how many it takes."
    )


def _drifting(drift: Drift) -> str:
    episode = drift.episodes[-1]
    test = episode.test
    than = "its earlier level, there being one rater" if test.rule == "level" else "a rater"
    return (
        f"Worse than {than}: {_words(test.metric)} has drifted on {test.slice} items. This rests on the latest labels, "
        f"which raised the alarm at draft {episode.began + 1:,} of {len(drift.order):,}; the figures cover them all."
    )


def _words(metric: str) -> str:
    return "closeness to the other raters" if metric == "distance" else metric.replace("_", " ")
