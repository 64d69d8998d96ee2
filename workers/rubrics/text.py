"""A rubric as a person reads it, and the difference between two."""

import difflib

from pydantic_core import to_json

from schemas.rubrics import Rubric


def rubric_text(rubric: Rubric) -> str:
    lines = [rubric.guideline]
    if rubric.rules:
        lines += ["", "Rules:", *(f"- {rule}" for rule in rubric.rules)]
    for anchor in rubric.anchors:
        lines += ["", f"Example ({anchor.label}): {anchor.text}"]
        if anchor.context is not None:
            lines.append(f"  Context: {to_json(anchor.context).decode()}")
        lines.append(f"  Reason: {anchor.reason}")
    return "\n".join(lines)


def rubric_diff(before: Rubric, after: Rubric) -> list[str]:
    """Every line of both, each after "+" (added), "-" (removed) or " " (kept)."""
    old, new = rubric_text(before).splitlines(), rubric_text(after).splitlines()
    changed = list(difflib.unified_diff(old, new, n=len(old) + len(new), lineterm=""))
    return changed[3:] or [f" {line}" for line in old]
