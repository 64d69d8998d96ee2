"""Rubrics and the evidence for them, as the commands show them."""

from typing import TYPE_CHECKING, Any

from jurat.cli.output import print_table, printable
from schemas.estimate import Estimate
from schemas.rubrics import Evidence, Rubric
from workers.rubrics.text import rubric_text

if TYPE_CHECKING:
    from workers.views.shadow import Shadowing

_LISTED = 10


def say(*lines: str) -> None:
    print(printable("\n".join(lines)))


def rubric_json(rubric: Rubric) -> dict[str, Any]:
    return {"rubric": rubric_text(rubric), "definition": rubric}


def print_evidence(evidence: Evidence) -> None:
    rows = [
        (
            name.replace("_", " "),
            _shown(before),
            _shown(evidence.after[name]),
            _shown(evidence.difference.get(name), "+"),
            before.n,
        )
        for name, before in evidence.before.items()
    ]
    print_table(("on the test split", "before ", "after ", "paired difference ", "n "), rows)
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
    spent = f"{evidence.rounds} round{'s' * (evidence.rounds != 1)}, {evidence.calls:,} model calls"
    spent += f", costing {evidence.cost:.4g}" if evidence.cost else ""
    say(
        "",
        f"Judge {evidence.judge}, method {evidence.method}: {spent}.",
    )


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
