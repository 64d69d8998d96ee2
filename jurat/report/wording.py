"""The words and columns that the table and the page share."""

from monitoring.scorecard.report_types import CriterionReport, JudgeReport, Order, Report
from schemas.estimate import Estimate

CONCLUSIONS = {
    "as_good": "as good as a rater",
    "worse": "worse than a rater",
    "guideline_needs_work": "guideline needs work",
    "too_few_labels": "too few labels",
}
BASES = {"since_recovery": "on the labels since it recovered from drift", "drift": "on the latest labels"}
"""For a conclusion that rests on other labels than the figures beside it."""
METRICS = {
    "specificity": "Specificity",
    "recall": "Recall",
    "cohen_kappa": "Cohen's kappa",
    "cohen_kappa_quadratic": "Quadratic kappa",
    "mae": "MAE",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "f1": "F1",
    "reasoning_agreement": "Reasoning agreement",
    "right_reason_recall": "Right-reason recall",
    "ece": "ECE",
    "brier": "Brier",
}
AGREEMENT = {"cohen_kappa": "Cohen's kappa", "fleiss_kappa": "Fleiss' kappa", "alpha": "Krippendorff's alpha"}


def figure(estimate: Estimate) -> str:
    return "–" if estimate.value is None else str(estimate)


def percent(estimate: Estimate) -> str:
    return "–" if estimate.value is None else f"{estimate.value:.1%} [{estimate.low:.1%}, {estimate.high:.1%}]"


def defined(criterion: CriterionReport) -> dict[str, str]:
    """The metrics that some judge has."""
    figures = [(key, getattr(judge, key)) for judge in criterion.judges.values() for key in METRICS]
    known = {key for key, estimate in figures if estimate and estimate.value is not None}
    return {key: name for key, name in METRICS.items() if key in known}


def ranked(criterion: CriterionReport) -> list[tuple[str, JudgeReport]]:
    """The judges, the one that agrees best with the panel first."""
    kappas = {name: judge.cohen_kappa.value for name, judge in criterion.judges.items()}
    return sorted(criterion.judges.items(), key=lambda pair: 2 if (k := kappas[pair[0]]) is None else -k)


def sample(criterion: CriterionReport) -> str:
    raters, parts = criterion.humans.raters, []
    parts.append(f"{criterion.items:,} drafts, {criterion.labels:,} labels from {raters:,} rater{'s' * (raters != 1)}")
    if criterion.tied:
        parts.append(f"{criterion.tied:,} tied panels are left out of the judges' figures, which flatters them")
    if criterion.weighted:
        parts.append("weighted by inclusion probability")
    if criterion.ignored:
        parts.append(f"{criterion.ignored:,} marks that do not fit this criterion's scale are left out")
    return "; ".join(parts) + "."


def version(judge: JudgeReport) -> str:
    """What follows a judge's name."""
    parts = [] if judge.rubric_version is None else [f"rubric {judge.rubric_version}"]
    parts += ["retired"] * judge.retired
    return f" ({', '.join(parts)})" if parts else ""


def unmeasured(report: Report) -> list[str]:
    """A sentence for each criterion whose live judge has no labels, in a report that has figures of others."""
    return [
        f"{name}: the live judge, {live.judge} with rubric {live.rubric_version}, has no labels yet, "
        "so no figure here is about it. `jurat review start` draws a round."
        for name, live in report.live.items()
        if not live.labelled and report.criteria
    ]


def drift(judge: JudgeReport, order: Order = "arrival") -> str:
    state = judge.drift
    if "distance" in judge.shortfall:
        return "drift is not tested on a scale with no pass mark"
    fired = "drifting" if state.active else "drifted, then recovered" if state.drifted else "no drift"
    band = "; below the published band" if state.below_band else "; within the published band" if judge.band else ""
    caveat = ", if the rows are in order of time" if order == "rows" else ""
    return f"{fired} ({state.rule} rule){caveat}{band}"


def choice(criterion: CriterionReport) -> str | None:
    """Which judge to trust, where there are several."""
    lead = criterion.best_judge
    if lead is None:
        return None
    gap = f"{figure(lead.lead)} in Cohen's kappa, on {lead.lead.n:,} drafts"
    if (lead.lead.low or 0) > 0:
        return f"{lead.judge} agrees best with the raters, ahead of {lead.next} by {gap}."
    return f"These labels cannot tell {lead.judge} from {lead.next}: it leads by {gap}."


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
