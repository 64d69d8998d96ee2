"""The reflector: from the judge's mistakes to a small edit of the rubric. It never judges."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic_core import to_json

from monitoring.scorecard.benchmark import Example
from monitoring.scorecard.rubric_score import Answer, Answers
from schemas import limits
from schemas.rubrics import Anchor, Rubric
from schemas.settings.gate import Criterion
from schemas.settings.tuning import TuningSettings
from workers.model.client import Model
from workers.model.prompt import Prompt, render
from workers.model.replies import ReplyFormat, text_field
from workers.rubrics.text import rubric_text

_RULES_PER_EDIT = 3
_RULE_CHARS = 500
_SHOWN_BYTES = 16_000
"""Of the focus set's contexts together, and of its texts, so that the prompt fits a small model."""
_REFUSALS_SHOWN = 4
_RETRY_TEMPERATURE = 1.0
"""At 0, a weak reflector answers a refusal with the same edit."""


class Edit(NamedTuple):
    reason: str
    add_rules: list[str]
    remove: list[str]
    """R1 is the first rule, and E1 the first anchor."""
    add_examples: list[str]
    """M1 is the first mistake that the reflector was shown."""


class BadEdit(Exception):
    """The edit cannot be made, for a reason that the reflector is told."""


def _texts(fields: dict[str, Any], name: str) -> list[str]:
    if not isinstance(fields[name], list) or any(type(each) not in (str, int) for each in fields[name]):
        raise ValueError(f"its {name} is not a list of texts")
    # On one line, a rule cannot pass for another part of the judge's prompt.
    return list(dict.fromkeys(words for each in fields[name] if (words := " ".join(str(each).split()))))


_LISTS = Edit._fields[1:]
_FORMAT = ReplyFormat(
    "edit",
    {"reason": {"type": "string"}} | {name: {"type": "array", "items": {"type": "string"}} for name in _LISTS},
    lambda fields: Edit(limits.clip(text_field(fields, "reason")), *(_texts(fields, name) for name in _LISTS)),
)


class Reflector:
    """Without `reasons` it never sees a rationale, and neither does an anchor that it picks."""

    def __init__(self, model: Model, criterion: Criterion, settings: TuningSettings, reasons: bool) -> None:
        self._model, self._criterion, self._settings, self._reasons = model, criterion, settings, reasons
        self._retrying = model.at(model.settings.temperature or _RETRY_TEMPERATURE)

    async def propose(self, rubric: Rubric, focus: Answers, refused: Sequence[dict[str, Any]], sample: int) -> Edit:
        anchors = self._settings.max_anchors
        system = render(
            "tuning/reflector_system", criterion=rubric.criterion, most_rules=_RULES_PER_EDIT, anchors=anchors
        )
        mistakes = [self._mistake(example, answer, _SHOWN_BYTES // len(focus)) for example, answer in focus.items()]
        user = render("tuning/reflector_user", rubric=rubric, mistakes=mistakes, refused=refused[-_REFUSALS_SHOWN:])
        return await (self._retrying if refused else self._model).ask(Prompt(system, user), _FORMAT, sample)

    def _mistake(self, example: Example, answer: Answer, room: int) -> dict[str, Any]:
        if answer.fails == example.fails:
            what = "the judge failed it for the wrong reason"
        else:
            what = (
                "the judge passed it, and people failed it"
                if example.fails
                else "the judge failed it, and people passed it"
            )
        context = example.item.context if "context" in self._criterion.sees else None
        if len(whole := to_json(context)) > room:
            context = limits.clip(whole.decode(), room)
        return {
            "what": what,
            "context": context,
            "prompt": limits.clip(example.item.prompt or "", room) if "prompt" in self._criterion.sees else None,
            "text": limits.clip(example.item.text, room),
            "reason": answer.reason,
            "rationales": [limits.clip(each) for each in example.rationales] if self._reasons else [],
        }

    def edited(self, rubric: Rubric, edit: Edit, shown: Sequence[Example]) -> Rubric:
        """The rubric after the edit. The guideline is the raters' too, so it is never touched."""
        gone = {name.upper() for name in edit.remove}
        rules = [rule for number, rule in enumerate(rubric.rules, 1) if f"R{number}" not in gone]
        anchors = [anchor for number, anchor in enumerate(rubric.anchors, 1) if f"E{number}" not in gone]
        added = [rule for rule in edit.add_rules if rule not in rules][:_RULES_PER_EDIT]
        if any(len(rule) > _RULE_CHARS for rule in added):
            raise BadEdit(f"a rule is longer than {_RULE_CHARS} characters")
        new = rubric.model_copy(update={"rules": (*rules, *added), "anchors": tuple(anchors)})
        if added and not self._fits(new):
            raise BadEdit("the rubric would be too long; remove something to make room")
        named = {f"M{number}": example for number, example in enumerate(shown, 1)}
        chosen = next((named[name.upper()] for name in edit.add_examples if name.upper() in named), None)
        if chosen and (anchor := self._anchor(chosen)) and anchor not in anchors:
            anchored = new.model_copy(update={"anchors": (*anchors, anchor)})
            new = anchored if len(anchors) < self._settings.max_anchors and self._fits(anchored) else new
        if new.says_the_same(rubric):
            raise BadEdit("it changes nothing")
        return new

    def _fits(self, rubric: Rubric) -> bool:
        return len(rubric_text(rubric)) - len(rubric.guideline) <= self._settings.max_rubric_chars

    def _anchor(self, example: Example) -> Anchor | None:
        if example.mark not in self._criterion.labels:
            return None
        reason = f"It {'does not meet' if example.fails else 'meets'} the guideline."
        reason = example.rationales[0] if self._reasons and example.rationales else reason
        item = example.item
        shown = {part: getattr(item, part) for part in self._criterion.sees}
        return Anchor(item_id=item.item_id, text=item.text, **shown, label=example.mark, reason=reason)
