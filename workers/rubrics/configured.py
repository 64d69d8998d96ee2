"""The rubrics that jurat.toml describes, and how an edit of that file is made to a live rubric."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

from schemas.rubrics import PRODUCT_RULES, JudgeModel, Rubric
from schemas.settings import Settings
from schemas.settings.gate import Criterion, ProductRules
from workers.rubrics.merge import FITTED_ON, changed_parts, edited, likeness, merged_words, part_of

log = logging.getLogger(__name__)

CONFIGURED_PARTS = ("guideline", "scale", "required", "sees", "judge", "product rules", "removal")
"""The parts of a version that jurat.toml has a say in."""


def configured_rubrics(settings: Settings, judges: Mapping[str, JudgeModel]) -> dict[str, Rubric]:
    """Each criterion as a first version. `judges` has the model of each table, where this process knows it."""
    return {
        name: Rubric(
            criterion=name,
            judge=judges.get(settings.judge_of(each)) or JudgeModel(table=each.judge),
            **{field: getattr(each, field) for field in Criterion.model_fields},
        )
        for name, each in settings.criteria.items()
    }


def rules_as_rubric(rules: ProductRules) -> Rubric:
    """Product rules are versioned as criteria are."""
    own = ProductRules(**{field: getattr(rules, field) for field in ProductRules.model_fields})
    return Rubric(criterion=PRODUCT_RULES, guideline="The product rules.", product_rules=own)


def with_words_of(rubric: Rubric, tuned: Rubric) -> Rubric:
    """With the words of a rubric from a file or another installation, and what was fitted, if that still holds."""
    words = ("version", "guideline", "guideline_version", "rules", "anchors")
    new = edited(rubric, {field: getattr(tuned, field) for field in words})
    for part, sources in FITTED_ON.items():
        if sources.isdisjoint(changed_parts(new, tuned)):
            new = new.model_copy(update=part_of(tuned, part))
    if tuned.screens and new.screens != tuned.screens:
        differing = " and ".join(part for part in changed_parts(new, tuned) if part in FITTED_ON["screens"])
        log.warning("%s: the screens are left out, because they were fitted with another %s", new.criterion, differing)
    return new


def as_configured(rubric: Rubric, configured: Rubric) -> Rubric:
    """With all that jurat.toml says, whatever was approved elsewhere."""
    return edited(
        rubric, {field: value for part in CONFIGURED_PARTS for field, value in part_of(configured, part).items()}
    )


def with_edit(rubric: Rubric, before: Rubric, after: Rubric, guidelines: Iterable[str]) -> Rubric:
    """With only what changed in jurat.toml from `before` to `after`.

    The file's guideline is taken as an edit of the one that it is most like, of its earlier self and `guidelines`.
    If the rubric has another edit of the same words, its guideline stays.
    """
    changes: dict[str, Any] = {}
    for part in changed_parts(before, after):
        changes |= part_of(after, part)
    if "guideline" in changes:
        base = max([before.guideline, *guidelines], key=lambda words: likeness(words, after.guideline))
        # A file that goes back to earlier words is undoing its own edit.
        base = before.guideline if base == after.guideline != rubric.guideline else base
        changes["guideline"] = merged_words(base, after.guideline, rubric.guideline) or rubric.guideline
    return edited(rubric, changes)


def with_new_rules(live: ProductRules, given: ProductRules, held: list[ProductRules]) -> ProductRules:
    """The live rules, and those of `given` that tighten them and were never `held`."""

    def bound(field: str, tighter: Any) -> int | None:
        new = getattr(given, field) if all(getattr(given, field) != getattr(each, field) for each in held) else None
        return tighter(filter(None, (getattr(live, field), new)), default=None)  # type: ignore[no-any-return]

    phrases = [each for each in given.blocked_phrases if all(each not in rules.blocked_phrases for rules in held)]
    values = dict(live.blocked_values)
    for path, blocked in given.blocked_values.items():
        if new := [each for each in blocked if all(each not in rules.blocked_values.get(path, ()) for rules in held)]:
            values[path] = [*values.get(path, ()), *new]
    lengths = {"min_chars": bound("min_chars", max), "max_chars": bound("max_chars", min)}
    if (lengths["min_chars"] or 0) > (lengths["max_chars"] or float("inf")):
        lengths = {}
    return live.model_copy(
        update=lengths | {"blocked_phrases": live.blocked_phrases + phrases, "blocked_values": values}
    )


def rubrics_for_files(
    settings: Settings, judges: Mapping[str, JudgeModel], tuned: Mapping[str, Rubric]
) -> dict[str, Rubric]:
    """The settings' criteria, each in the words of its `tuned` rubric if it has one."""
    configured = configured_rubrics(settings, judges)
    return {name: with_words_of(each, tuned.get(name, each)) for name, each in configured.items()}
