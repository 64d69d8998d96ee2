"""What a fit of screens saves and risks, in words for the person who approves it."""

from schemas.savings import Choice, Savings

COLUMNS = (
    "allowance",
    "screens",
    "calls spared",
    "spend",
    "judge's fails passed",
    "judge's passes failed",
    "against people",
)

_WITHOUT_SAVING = {"too_few_verdicts": "too few verdicts", "no_saving": "no saving"}


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def summary(savings: Savings) -> str:
    chosen = savings.chosen
    if chosen.outcome == "saves":
        return (
            f"{_subject(chosen)} would spare {chosen.spared:.0%} of the judge's calls, and cut the spend by "
            f"{1 - chosen.spend / savings.judge_spend:.0%}. With 95% confidence, that serves at most "
            f"{percent(chosen.allowance)} of what the judge would fail, and fails at most "
            f"{percent(chosen.allowance)} of what it would pass."
        )
    if chosen.outcome == "vetoed":
        return (
            f"Nothing can be saved safely: people's labels veto {_listed(chosen.screens)}, which would change "
            f"balanced accuracy by {_points(chosen)}."
        )
    if chosen.outcome == "too_few_verdicts":
        return (
            f"Nothing can be saved yet: {savings.calibration_fails:,} fails and {savings.calibration_passes:,} passes "
            f"could set the thresholds, and an allowance of {percent(chosen.allowance)} needs at least "
            f"{savings.needed:,} of each, or more where texts share a context."
        )
    return f"Nothing can be saved: at an allowance of {percent(chosen.allowance)}, no screen spares more than it costs."


def rows(savings: Savings) -> list[tuple[str, ...]]:
    """One for each allowance, under COLUMNS."""
    return [_row(each, savings) for each in savings.choices]


def notes(savings: Savings) -> list[str]:
    chosen, lines = savings.chosen, []
    if chosen.outcome == "saves":
        lines.append(
            f"The judge still audits {percent(savings.audit_share)} of drafts, which these figures include. If the "
            "screens slip, they are suspended."
        )
    if chosen.outcome != "too_few_verdicts":
        unused = [name for name in savings.costs if name not in chosen.screens]
        lines += [f"Left out: {name}, which {_why_unused(savings.costs[name], savings)}." for name in unused]
    lines += [f"Left out: {name}, because {why}." for name, why in savings.unusable.items()]
    if savings.priced:
        spend = f", against {1000 * chosen.spend:.3g} with the screens" if chosen.outcome == "saves" else ""
        lines.append(f"1,000 verdicts cost {1000 * savings.judge_spend:.3g} from the judge alone{spend}.")
    elif savings.verdicts:
        lines.append(
            "The judge has no prices, so spend counts its calls, and a token of a screen's model counts as a tenth "
            "of one of the judge's. Set input_price and output_price for a figure in money."
        )
    labels = f"{savings.labels:,} have people's labels" if savings.labels else "none has a label, so nothing could veto"
    lines.append(f"Fitted on {savings.verdicts:,} of the judge's verdicts; {labels}.")
    if savings.errors:
        lines.append(f"{savings.errors:,} answers were errors, and count in no figure.")
    if savings.budget_spent:
        lines.append("The budget ended the run. The same command goes on from there, and repeats no call.")
    return lines


def _row(choice: Choice, savings: Savings) -> tuple[str, ...]:
    allowance = percent(choice.allowance) + " (chosen)" * (choice.allowance == savings.allowance)
    if choice.outcome in _WITHOUT_SAVING:
        return allowance, _WITHOUT_SAVING[choice.outcome], "0%", "100%", "-", "-", "-"
    return (
        allowance,
        ", ".join(choice.screens) + " (vetoed)" * (choice.outcome == "vetoed"),
        f"{choice.spared:.0%}",
        f"{choice.spend / savings.judge_spend:.0%}",
        f"{choice.fails_passed:.1%}",
        f"{choice.passes_failed:.1%}",
        _points(choice),
    )


def _points(choice: Choice) -> str:
    change = choice.accuracy_change
    if change.value is None or change.low is None or change.high is None:
        return "-"
    return f"{100 * change.value:+.1f} points [{100 * change.low:+.1f}, {100 * change.high:+.1f}]"


def _why_unused(cost: float, savings: Savings) -> str:
    if not cost:
        return "tells too little of the judge's answers"
    return f"costs {cost / savings.judge_spend:.0%} of a call to the judge, and that is more than it saves"


def _subject(choice: Choice) -> str:
    return f"The screen{'s' * (len(choice.screens) > 1)} {_listed(choice.screens)}"


def _listed(names: tuple[str, ...]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
