"""A rubric as a person reads it, and the difference between two."""

import difflib
from collections.abc import Iterator

from pydantic_core import to_json

from schemas.rubrics import FittedScreens, JudgeModel, Rubric
from schemas.settings.gate import ProductRules
from workers.rubrics.savings_text import percent


def rubric_text(rubric: Rubric) -> str:
    """What the judge is told, or the product rules."""
    if rubric.product_rules:
        return "\n".join(_product_rules(rubric.product_rules)) or "No product rules."
    lines = [rubric.guideline]
    if rubric.rules:
        lines += ["", "Rules:", *(f"- {rule}" for rule in rubric.rules)]
    for anchor in rubric.anchors:
        lines += ["", f"Example ({anchor.label}): {anchor.text}"]
        if anchor.context is not None:
            lines.append(f"  Context: {to_json(anchor.context).decode()}")
        lines.append(f"  Reason: {anchor.reason}")
    return "\n".join(lines)


def _product_rules(rules: ProductRules) -> Iterator[str]:
    for bound, characters in (("At least", rules.min_chars), ("At most", rules.max_chars)):
        if characters:
            yield f"{bound} {characters} characters"
    yield from (f"Blocked phrase: {phrase}" for phrase in rules.blocked_phrases)
    yield from (
        f"Blocked value of {path}: {value}" for path, values in rules.blocked_values.items() for value in values
    )


def judging_terms(rubric: Rubric) -> dict[str, str]:
    """Everything in a version but its words."""
    if rubric.product_rules:
        return {}
    return {
        "Judge": _judge(rubric.judge) if rubric.judge else "not yet recorded",
        "Passes": _cut(rubric),
        "Screens": _screens(rubric.screens) if rubric.screens else "none",
        "Sees": " and ".join(f"the {each}" for each in ("text", *rubric.sees)),
        "Answers": "{} to {}, passing from {}".format(*rubric.scale, rubric.pass_mark)
        if rubric.scale
        else "pass or fail",
        "Use": "removed" if rubric.removed else "required" if rubric.required else "advisory",
    }


def _cut(rubric: Rubric) -> str:
    if rubric.api == "chat":
        return "as the model says"
    weights = rubric.weights.signals if rubric.weights else {}
    fitted = f", fitted from {len(weights)} signals (bias {rubric.weights.bias:.3f})" if rubric.weights else ""
    return f"above a probability of {rubric.cut:.3f}{fitted}"


def _screens(screens: FittedScreens) -> str:
    names = ", ".join(
        f"{name} ({_judge(screens.models[name])})" if name in screens.models else name for name in screens.names
    )
    limits = {"pass above": screens.pass_above, "fail below": screens.fail_below}
    answers = " and ".join(f"{way} a score of {limit:.3f}" for way, limit in limits.items() if limit is not None)
    return f"{names}; they {answers}, at an allowance of {percent(screens.allowance)}"


def _judge(judge: JudgeModel) -> str:
    parameters = judge.model_dump(exclude={"table", "name", "prices"}, exclude_defaults=True)
    if judge.api == "checker":
        return f"the checker {judge.name}, which reads {', '.join(judge.languages)}"
    asked = "".join(f", {name} {to_json(value).decode()}" for name, value in parameters.items())
    return f"{judge.name or 'the model'} from [models.{judge.table}]{asked}"


def rubric_diff(before: Rubric, after: Rubric) -> list[str]:
    """The terms that differ and every line of both, each after "+" (added), "-" (removed) or " " (kept)."""
    old, new = rubric_text(before).splitlines(), rubric_text(after).splitlines()
    changed = list(difflib.unified_diff(old, new, n=len(old) + len(new), lineterm=""))
    lines, were, are = changed[3:] or [f" {line}" for line in old], judging_terms(before), judging_terms(after)
    terms = [
        line for name in are if were[name] != are[name] for line in (f"-{name}: {were[name]}", f"+{name}: {are[name]}")
    ]
    return [*terms, " ", *lines] if terms else lines
