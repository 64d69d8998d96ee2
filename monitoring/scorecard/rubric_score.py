"""How a rubric did on labelled examples: RART's score, and the figures with their intervals."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from monitoring.scorecard.benchmark import Example
from monitoring.statistics.accuracy import class_figures, reasoning_figures
from monitoring.statistics.estimate import Estimate, paired_difference, sign_flip_test
from schemas import limits
from schemas.record import Mark
from schemas.rubrics import Flip

_SPECIFICITY_WEIGHT = 3
_SIGNIFICANCE = 0.05
"""An edit that does nothing is called an improvement at most this often."""
_FLIPS_KEPT = 50
_FLIP_BYTES = 1000


class Answer(NamedTuple):
    """The judge's, on one example."""

    label: Mark
    reason: str
    fails: bool
    same_reason: bool | None = None
    """Whether the meta-judge matched the reason with the raters'. None where it was not asked."""
    probability: float | None = None
    signals: Mapping[str, float] | None = None

    def is_right(self, example: Example) -> bool:
        """The right answer, and not for a wrong reason."""
        return self.fails == example.fails and self.same_reason is not False


Answers = Mapping[Example, Answer]
"""An example on which the judge or the meta-judge gave an error is absent."""


class Scoring:
    """`3·specificity + recall + right-reason recall` over a set of examples, as a sum of points for each."""

    def __init__(self, examples: Sequence[Example], reasons: bool, balanced: bool = False) -> None:
        """`balanced` weighs specificity as recall, since the usual weight would favour a cut that fails everything."""
        fails, explained = sum(each.fails for each in examples), sum(each.explained for each in examples)
        self._caught = (1 if balanced else _SPECIFICITY_WEIGHT) / max(1, fails)
        self._kept = 1 / max(1, len(examples) - fails)
        self._right_reason = reasons / max(1, explained)

    def points(self, example: Example, answer: Answer) -> float:
        if answer.fails != example.fails:
            return 0
        return self._caught + self._right_reason * bool(answer.same_reason) if example.fails else self._kept

    def total(self, answers: Answers) -> float:
        return sum(self.points(example, answer) for example, answer in answers.items())

    def gain(self, before: Answers, after: Answers) -> float:
        """On the examples that both have. Rounded, so that an equal score is never higher by a float's last bit."""
        both = [example for example in after if example in before]
        return round(sum(self.points(each, after[each]) - self.points(each, before[each]) for each in both), 9)


def _label_figures(answers: Answers, weights: Sequence[float]) -> dict[str, Estimate]:
    truth = np.array([example.fails for example in answers], dtype=bool)
    said = np.array([answer.fails for answer in answers.values()], dtype=bool)
    found = class_figures(truth, said, np.array(weights, dtype=float))
    return {name: found[name] for name in ("specificity", "recall")}


def figures(answers: Answers) -> dict[str, Estimate]:
    """Fails with no rationale count for specificity, and are left out of the two reasoning figures."""
    said = np.array([answer.fails for answer in answers.values()], dtype=bool)
    explained = np.array([example.explained for example in answers], dtype=bool)
    same = np.array([answer.same_reason for answer in answers.values()], dtype=float)
    reasons = reasoning_figures(said[explained], same[explained], np.ones(int(explained.sum())))
    return _label_figures(answers, [1] * len(answers)) | reasons


def _on_traffic(answers: Answers) -> dict[str, Estimate]:
    """Rounds draw far more than their share of the judge's fails, so the plain figures are not those of traffic."""
    weights = {example: example.weight for example in answers if example.weight}
    found = _label_figures({example: answers[example] for example in weights}, list(weights.values()))
    return {name: figure for name, figure in found.items() if figure.n}


def _differences(before: Answers, after: Answers) -> dict[str, Estimate]:
    """After minus before, paired by example. Both must have the same examples."""

    def paired(examples: list[Example], with_reason: bool = False) -> Estimate:
        hits = (
            [side[each].is_right(each) if with_reason else side[each].fails == each.fails for each in examples]
            for side in (before, after)
        )
        return paired_difference(*hits)

    reasons = any(answer.same_reason is not None for side in (before, after) for answer in side.values())
    return {
        "specificity": paired([each for each in before if each.fails]),
        "recall": paired([each for each in before if not each.fails]),
        "right_reason_recall": paired([each for each in before if reasons and each.explained], with_reason=True),
    }


def compared(before: Answers, after: Answers, reasons: bool = True, balanced: bool = False) -> dict[str, Any]:
    """The fields of `Evidence` that two rubrics' answers on the same examples give, scored as by `Scoring`."""
    scoring = Scoring(list(before), reasons, balanced)
    gains = [scoring.points(each, after[each]) - scoring.points(each, before[each]) for each in before]
    p_value = sign_flip_test(np.array(gains, dtype=float)) if gains else None
    flipped = [each for each in before if before[each].is_right(each) != after[each].is_right(each)]
    fixed = [each for each in flipped if after[each].is_right(each)]
    broken = [each for each in flipped if before[each].is_right(each)]
    return {
        "before": figures(before),
        "after": figures(after),
        "on_traffic": _on_traffic(after),
        "difference": _differences(before, after),
        "p_value": p_value,
        "inconclusive": p_value is not None and p_value > _SIGNIFICANCE and scoring.gain(before, after) > 0,
        "fixed_count": len(fixed),
        "broken_count": len(broken),
        "fixed": [_flip(each, before[each], after[each]) for each in fixed[:_FLIPS_KEPT]],
        "broken": [_flip(each, before[each], after[each]) for each in broken[:_FLIPS_KEPT]],
    }


def _flip(example: Example, before: Answer, after: Answer) -> Flip:
    return Flip(
        item_id=example.item.item_id,
        attempt=example.item.attempt,
        text=limits.clip(example.item.text, _FLIP_BYTES),
        label="fail" if example.fails else "pass",
        rationale=limits.clip(example.rationales[0], _FLIP_BYTES) if example.rationales else None,
        before=before.label,
        before_reason=limits.clip(before.reason, _FLIP_BYTES),
        after=after.label,
        after_reason=limits.clip(after.reason, _FLIP_BYTES),
    )
