"""The words and columns that the table and the page share."""

from collections.abc import Mapping
from typing import Any

from monitoring.statistics.estimate import Estimate

Json = Mapping[str, Any]

CONCLUSIONS = {"as_good": "as good as a rater", "worse": "worse than a rater", "too_few_labels": "too few labels"}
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


def figure(estimate: Json) -> str:
    return "–" if estimate["value"] is None else str(Estimate(**estimate))


def percent(estimate: Json) -> str:
    return "–" if estimate["value"] is None else "{value:.1%} [{low:.1%}, {high:.1%}]".format_map(estimate)


def defined(criterion: Json) -> dict[str, str]:
    """The metrics that some judge has."""
    judges = criterion["judges"].values()
    return {key: name for key, name in METRICS.items() if any(j.get(key, {}).get("value") is not None for j in judges)}


def ranked(criterion: Json) -> list[tuple[str, Json]]:
    """The judges, the one that agrees best with the panel first."""
    kappas = {name: judge["cohen_kappa"]["value"] for name, judge in criterion["judges"].items()}
    return sorted(criterion["judges"].items(), key=lambda pair: 2 if (k := kappas[pair[0]]) is None else -k)


def sample(criterion: Json) -> str:
    raters, parts = criterion["humans"]["raters"], []
    parts.append(
        f"{criterion['items']:,} drafts, {criterion['labels']:,} labels from {raters:,} rater{'s' * (raters != 1)}"
    )
    if criterion["tied"]:
        parts.append(f"{criterion['tied']:,} tied panels are left out of the judges' figures, which flatters them")
    if criterion["weighted"]:
        parts.append("weighted by inclusion probability")
    if criterion["ignored"]:
        parts.append(f"{criterion['ignored']:,} marks that do not fit this criterion's scale are left out")
    return "; ".join(parts) + "."


def drift(judge: Json) -> str:
    state = judge["drift"]
    if "distance" in judge["shortfall"]:
        return "drift is not tested on a scale with no pass mark"
    fired = "drifting" if state["active"] else "drifted, then recovered" if state["drifted"] else "no drift"
    band = (
        "; below the published band" if state["below_band"] else "; within the published band" if judge["band"] else ""
    )
    return f"{fired} ({state['rule']} rule){band}"


def choice(criterion: Json) -> str | None:
    """Which judge to trust, where there are several."""
    lead = criterion["best_judge"]
    if lead is None:
        return None
    gap = f"{figure(lead['lead'])} in Cohen's kappa, on {lead['lead']['n']:,} drafts"
    if lead["lead"]["low"] > 0:
        return f"{lead['judge']} agrees best with the raters, ahead of {lead['next']} by {gap}."
    return f"These labels cannot tell {lead['judge']} from {lead['next']}: it leads by {gap}."


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
