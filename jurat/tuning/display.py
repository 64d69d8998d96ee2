"""Tuning results and rubric versions, for a terminal and as JSON."""

from typing import Any

from jurat.output import print_table, printable
from monitoring.lineage import Version
from monitoring.rubric_text import rubric_diff, rubric_text
from monitoring.views.shadow import Shadowing
from schemas.rubrics import Evidence, Figure, Rubric
from workers.tuning.tune import Tuned

_LISTED = 10


def say(*lines: str) -> None:
    print(printable("\n".join(lines)))


def rubric_json(rubric: Rubric) -> dict[str, Any]:
    return {"rubric": rubric_text(rubric), "definition": rubric}


def tuned_json(tuned: Tuned, candidate: Version | None) -> dict[str, Any]:
    """With no improvement, `rubric` and `after` are the starting rubric's, and `tried` has any that failed on test."""
    evidence, tried = tuned.evidence, None
    found = rubric_json(tuned.best) | {"diff": "\n".join(rubric_diff(tuned.start, tuned.best))} | dict(evidence)
    if not tuned.improved:
        if tuned.best is not tuned.start:
            tried = found
        nothing = {"value": 0.0, "low": 0.0, "high": 0.0}
        difference = {
            name: each.model_copy(update=nothing) if each.n else each for name, each in evidence.difference.items()
        }
        found = found | rubric_json(tuned.start) | {"diff": "", "after": evidence.before, "difference": difference}
        found |= {"fixed_count": 0, "broken_count": 0, "fixed": [], "broken": []}
    return found | {
        "improved": tuned.improved,
        "summary": tuned.summary,
        "candidate": candidate.number if candidate else None,
        "stopped": tuned.stopped,
        "errors": tuned.errors,
        "steps": [step._asdict() for step in tuned.steps],
        "tried": tried,
    }


def print_tuned(tuned: Tuned, candidate: Version | None) -> None:
    name = tuned.start.criterion
    say(f"{name}: {tuned.summary}", "")
    if tuned.best is not tuned.start:
        say(*rubric_diff(tuned.start, tuned.best), "")
    if tuned.evidence.before["specificity"].n:
        print_evidence(tuned.evidence)
    if tuned.errors:
        say(f"{tuned.errors} answers were errors, and count in no figure.")
    if tuned.stopped == "budget":
        say("The budget ended the run. The same command goes on from there, and repeats no call.")
    if candidate:
        say(f"Version {candidate.number} waits for approval: jurat rubric approve {name} {candidate.number} --by NAME")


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
    spent = f"{evidence.rounds} rounds, {evidence.calls:,} model calls"
    spent += f", costing {evidence.cost:.4g}" if evidence.cost else ""
    say(
        "",
        f"Judge {evidence.judge}, method {evidence.method}: {spent}.",
    )


def print_shadowing(shadowing: Shadowing) -> None:
    say(f"In shadow on {shadowing.judged:,} live drafts, the share of verdicts that it changes is {shadowing.changed}.")
    for title, verdicts in (("Would fail", shadowing.would_fail), ("Would pass", shadowing.would_pass)):
        if rows := [(v.item_id, _short(v.text), _short(v.reason)) for v in verdicts[:_LISTED]]:
            say("")
            print_table(("id", "text", "the candidate's reason"), rows, _counted(title, len(verdicts), len(rows)))


def _counted(title: str, count: int, listed: int) -> str:
    return f"{title}: {count}" + (f" (the first {listed}; --json has more)" if count > listed else "")


def _shown(figure: Figure | None, sign: str = "") -> str:
    if figure is None or figure.value is None:
        return "-"
    return f"{figure.value:{sign}.2f} [{figure.low:{sign}.2f}, {figure.high:{sign}.2f}]"


def _short(text: str | None) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= 70 else f"{line[:69]}…"
