"""The result of `jurat tune`, for a terminal and as JSON."""

from typing import Any

from jurat.cli.tuning.display import print_evidence, rubric_json, say
from schemas.estimate import Estimate
from workers.rubrics.lineage import Version
from workers.rubrics.text import rubric_diff
from workers.tuning.tune import Tuned


def tuned_json(tuned: Tuned, candidate: Version | None) -> dict[str, Any]:
    """With no gain on test, `rubric` and `after` are the starting rubric's, and `tried` has any that failed on test."""
    evidence, tried = tuned.evidence, None
    found = rubric_json(tuned.best) | {"diff": "\n".join(rubric_diff(tuned.start, tuned.best))} | dict(evidence)
    if not tuned.higher_on_test:
        if tuned.best is not tuned.start:
            tried = found
        difference = {
            name: Estimate(0.0, 0.0, 0.0, each.n) if each.n else each for name, each in evidence.difference.items()
        }
        found = found | rubric_json(tuned.start) | {"diff": "", "after": evidence.before, "difference": difference}
        found |= {"fixed_count": 0, "broken_count": 0, "fixed": [], "broken": [], "on_traffic": {}, "p_value": None}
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
    print_candidate(candidate)


def print_candidate(candidate: Version | None) -> None:
    if candidate and candidate.status == "stale":
        say(f"Version {candidate.number} cannot be approved, because the live rubric changed meanwhile. Tune again.")
    elif candidate:
        name = candidate.rubric.criterion
        say(f"Version {candidate.number} waits for approval: jurat rubric approve {name} {candidate.number} --by NAME")
