"""The rubrics that jurat.toml describes, and how an edit of that file is made to a live rubric."""

import logging
import math
from collections.abc import Iterable, Mapping
from typing import Any

from schemas.rubrics import PRODUCT_RULES, JudgeModel, Rubric
from schemas.settings import Settings
from schemas.settings.gate import Criterion, ProductRules, Rule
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
    return edited(rubric, part_of(configured, *CONFIGURED_PARTS))


def with_edit(rubric: Rubric, before: Rubric, after: Rubric, guidelines: Iterable[str]) -> Rubric:
    """With only what changed in jurat.toml from `before` to `after`.

    The file's guideline is taken as an edit of the one that it is most like, of its earlier self and `guidelines`.
    If the rubric has another edit of the same words, its guideline stays.
    """
    changes = part_of(after, *changed_parts(before, after))
    if "guideline" in changes:
        base = max([before.guideline, *guidelines], key=lambda words: likeness(words, after.guideline))
        # A file that goes back to earlier words is undoing its own edit.
        base = before.guideline if base == after.guideline != rubric.guideline else base
        changes["guideline"] = merged_words(base, after.guideline, rubric.guideline) or rubric.guideline
    if (live := rubric.product_rules) and before.product_rules and after.product_rules:
        old, new = before.product_rules.each_rule(), after.product_rules.each_rule()
        kept = [each for each in live.each_rule() if each in new or each not in old]
        changes["product_rules"] = _product_rules([*kept, *(each for each in new if each not in old)]) or live
    return edited(rubric, changes)


def difference(one: Mapping[str, Rubric], other: Mapping[str, Rubric]) -> int:
    """In how many criteria, parts of criteria and product rules two settings files differ."""
    count = len(one.keys() ^ other.keys())
    for name in one.keys() & other.keys():
        first, second = one[name].product_rules, other[name].product_rules
        rules = {*first.each_rule()} ^ {*second.each_rule()} if first and second else None
        count += len(changed_parts(one[name], other[name]) if rules is None else rules)
    return count


def with_new_rules(live: ProductRules, given: ProductRules, held: list[ProductRules]) -> ProductRules:
    """The live rules, and those of `given` that tighten them and were never `held`."""
    known = {rule for rules in held for rule in rules.each_rule()}
    new = [
        (name, path, value)
        for name, path, value in given.each_rule()
        if (name, path, value) not in known
        and not (name == "min_chars" and value < (live.min_chars or 0))
        and not (name == "max_chars" and value > (live.max_chars or value))
    ]
    blocking = [rule for rule in new if rule[0].startswith("blocked")]
    return _product_rules([*live.each_rule(), *new]) or _product_rules([*live.each_rule(), *blocking]) or live


def _product_rules(rules: Iterable[Rule]) -> ProductRules | None:
    """A later length replaces an earlier one. None if no length would pass."""
    fields: dict[str, Any] = {"blocked_phrases": [], "blocked_values": {}}
    for name, path, value in dict.fromkeys(rules):
        if name == "blocked_values":
            fields[name].setdefault(path, []).append(value)
        elif name == "blocked_phrases":
            fields[name].append(value)
        else:
            fields[name] = value
    return ProductRules(**fields) if fields.get("min_chars", 0) <= fields.get("max_chars", math.inf) else None


def rubrics_for_files(
    settings: Settings, judges: Mapping[str, JudgeModel], tuned: Mapping[str, Rubric]
) -> dict[str, Rubric]:
    """The settings' criteria, each in the words of its `tuned` rubric if it has one."""
    configured = configured_rubrics(settings, judges)
    return {name: with_words_of(each, tuned.get(name, each)) for name, each in configured.items()}
