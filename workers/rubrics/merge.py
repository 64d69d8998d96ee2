"""Three-way merges: a change that was made to one rubric, made to another."""

import re
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from schemas.rubrics import Rubric

PARTS = {
    "guideline": ("guideline",),
    "rules": ("rules",),
    "anchors": ("anchors",),
    "scale": ("scale", "pass_mark"),
    "required": ("required",),
    "sees": ("sees",),
    "judge": ("judge",),
    "cut": ("cut", "weights"),
    "screens": ("screens",),
    "product rules": ("product_rules",),
    "removal": ("removed",),
}
"""The parts of a version, each with its fields. Two changes combine if they touch different parts."""

FITTED_ON = {
    "cut": {"judge", "scale", "sees"},
    "screens": {"guideline", "rules", "anchors", "scale", "sees", "judge", "cut"},
}
"""Parts that were fitted to answers, each with the parts that those answers came from. It does not outlive them."""

_TOKEN = re.compile(r"\w+|\s+|.")


def part_of(rubric: Rubric, *parts: str) -> dict[str, Any]:
    """The fields of one part, or of several."""
    return {field: getattr(rubric, field) for part in parts for field in PARTS[part]}


def changed_parts(before: Rubric, after: Rubric) -> list[str]:
    return [part for part in PARTS if part_of(before, part) != part_of(after, part)]


def change_in_words(before: Rubric, after: Rubric) -> str:
    if before.removed != after.removed:
        return "the criterion's removal" if after.removed else "the criterion's return"
    return f"a change of its {' and '.join(changed_parts(before, after))}"


def edited(rubric: Rubric, changes: dict[str, Any]) -> Rubric:
    """With these fields changed, and without what they outdate: anchors that are off the scale, and fitted parts."""
    new = rubric.model_copy(update=changes)
    new = new.model_copy(update={"anchors": tuple(each for each in new.anchors if each.label in new.labels)})
    for part, sources in FITTED_ON.items():
        if part not in (changed := changed_parts(rubric, new)) and not sources.isdisjoint(changed):
            new = new.model_copy(update=_unfitted(part))
    return new


def _unfitted(part: str) -> dict[str, Any]:
    return {field: Rubric.model_fields[field].default for field in PARTS[part]}


def combined(base: Rubric, changed: Rubric, live: Rubric) -> Rubric | None:
    """`live`, with the change from `base` to `changed`. None if `live` has another change to the same part."""
    changes: dict[str, Any] = {}
    own, since = changed_parts(base, changed), changed_parts(base, live)
    for part in own:
        sources = FITTED_ON.get(part, set())
        if sources and part_of(changed, part) == _unfitted(part):
            changes |= _unfitted(part)
        elif not sources.isdisjoint(since):
            return None
        elif part_of(live, part) in (part_of(base, part), part_of(changed, part)):
            changes |= part_of(changed, part)
        elif part == "guideline" and (words := merged_words(base.guideline, changed.guideline, live.guideline)):
            changes["guideline"] = words
        else:
            return None
    return edited(live, changes)


class _Edit(NamedTuple):
    start: int
    end: int
    words: str


def merged_words(base: str, one: str, other: str) -> str | None:
    """The text with both edits of `base`. None if they change the same words, or words next to each other."""
    tokens = _TOKEN.findall(base)
    merged, done = [], -1
    for edit in sorted(_edits(tokens, one) | _edits(tokens, other)):
        if edit.start <= done:
            return None
        merged += [*tokens[max(done, 0) : edit.start], edit.words]
        done = edit.end
    return "".join([*merged, *tokens[max(done, 0) :]])


def _edits(base: list[str], text: str) -> set[_Edit]:
    """Changes with only a space between them are one edit, or two rewrites could be woven into nonsense."""
    tokens, spans = _TOKEN.findall(text), list[tuple[int, int, int, int]]()
    for kind, start, end, new_start, new_end in SequenceMatcher(None, base, tokens).get_opcodes():
        if kind != "equal":
            if spans and not "".join(base[spans[-1][1] : start]).strip():
                start, _, new_start, _ = spans.pop()
            spans.append((start, end, new_start, new_end))
    return {_Edit(start, end, "".join(tokens[new_start:new_end])) for start, end, new_start, new_end in spans}


def likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.split(), other.split()).ratio()
