"""Rubrics and the evidence for them, as the commands show them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from jurat.cli.output import print_json, print_table, printable
from schemas.estimate import Estimate
from schemas.rubrics import Evidence, Rubric, Spend
from schemas.savings import Savings
from workers.rubrics import savings_text
from workers.rubrics.lineage import Version
from workers.rubrics.text import rubric_text

if TYPE_CHECKING:
    from workers.views.shadow import Shadowing

_LISTED = 10
_SPEND: dict[str, Callable[[Spend], str]] = {
    "judge": lambda spend: spend.judge,
    "cost of 1,000 verdicts": lambda spend: f"{spend.cost_per_1000:.3g}" if spend.cost_per_1000 else "no price",
    "tokens for a verdict": lambda spend: f"{spend.tokens_per_verdict:,.0f}",
    "median latency": lambda spend: f"{spend.median_seconds:.2f} s",
}


def say(*lines: str) -> None:
    print(printable("\n".join(lines)))


def rubric_json(rubric: Rubric) -> dict[str, Any]:
    return {"rubric": rubric_text(rubric), "definition": rubric}


def version_json(version: Version) -> dict[str, Any]:
    rubric, made, decided = version.rubric, version.proposal, version.decision
    return {
        "criterion": rubric.criterion,
        "version": version.number,
        "status": version.status,
        "base": version.base,
        "guideline_version": rubric.guideline_version,
        "proposed": made.model_dump(include={"by", "at", "origin", "note", "episodes"}),
        "decided": decided and decided.model_dump(include={"action", "by", "at", "note"}),
        **rubric_json(rubric),
        "evidence": version.evidence,
        "savings": made.savings,
    }


def tell(version: Version, what: str, as_json: bool) -> None:
    """Say what became of a version."""
    if as_json:
        print_json(version_json(version))
    else:
        say(f"{version.rubric.criterion} version {version.number} {what}")


def print_evidence(evidence: Evidence) -> None:
    rows = [
        (
            name.replace("_", " "),
            _shown(evidence.before.get(name)),
            _shown(after),
            _shown(evidence.difference.get(name), "+"),
            after.n,
        )
        for name, after in evidence.after.items()
    ]
    before, after = evidence.spend.get("before"), evidence.spend.get("after")
    for title, show in _SPEND.items() if after else ():
        rows.append(
            (title, show(before) if before else "-", show(after) if after else "-", "", sum(evidence.splits.values()))
        )
    where = "on the benchmark" if "all" in evidence.splits else "on the test split"
    print_table((where, "before ", "after ", "paired difference ", "n "), rows)
    if evidence.caution:
        say("", evidence.caution)
    for title, count, flips in (
        ("Mended", evidence.fixed_count, evidence.fixed),
        ("Broken", evidence.broken_count, evidence.broken),
    ):
        if flips:
            say("")
            listed = [
                (f.item_id, f.label, f.before, f.after, _short(f.text), _short(f.after_reason)) for f in flips[:_LISTED]
            ]
            header = ("id", "people", "before", "after", "text", "reason after")
            print_table(header, listed, _counted(title, count, len(listed)))
    spent = (
        f"{evidence.rounds} round{'s' * (evidence.rounds != 1)}, " * bool(evidence.rounds)
        + f"{evidence.calls:,} model calls"
    )
    spent += f", costing {evidence.cost:.4g}" if evidence.cost else ""
    say(
        "",
        f"Judge {evidence.judge}, method {evidence.method}: {spent}.",
    )


def print_savings(savings: Savings) -> None:
    say(savings_text.summary(savings), "")
    allowance, screens, *figures = savings_text.COLUMNS
    print_table((allowance, screens, *(f"{title} " for title in figures)), savings_text.rows(savings))
    say("", *savings_text.notes(savings))


def print_shadowing(shadowing: "Shadowing") -> None:
    say(f"In shadow on {shadowing.judged:,} live drafts, the share of verdicts that it changes is {shadowing.changed}.")
    for title, verdicts in (("Would fail", shadowing.would_fail), ("Would pass", shadowing.would_pass)):
        if rows := [(v.item_id, _short(v.text), _short(v.reason)) for v in verdicts[:_LISTED]]:
            say("")
            print_table(("id", "text", "the candidate's reason"), rows, _counted(title, len(verdicts), len(rows)))


def _counted(title: str, count: int, listed: int) -> str:
    return f"{title}: {count}" + (f" (the first {listed}; --json has more)" if count > listed else "")


def _shown(figure: Estimate | None, sign: str = "") -> str:
    if figure is None or figure.value is None:
        return "-"
    return f"{figure.value:{sign}.2f} [{figure.low:{sign}.2f}, {figure.high:{sign}.2f}]"


def _short(text: str | None) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= 70 else f"{line[:69]}…"
