"""Reasoning-Aligned Rubric Tuning (Kong et al., arXiv 2608.18300), on train and validation. It never sees test.

The score, the focus set and the rule for keeping a rubric are the paper's. Train is judged only until there is a
focus set, an edit is screened on a few train examples, and validation stops once the edit cannot win.
"""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from monitoring.scorecard.benchmark import Example
from monitoring.scorecard.rubric_score import Answer, Answers, Scoring, figures
from schemas.errors import ModelError, Unavailable
from schemas.rubrics import Rubric
from schemas.settings.tuning import TuningSettings
from workers.tuning.budget import Budget, BudgetSpent
from workers.tuning.examiner import Examiner
from workers.tuning.reflector import BadEdit, Reflector

log = logging.getLogger(__name__)

Stop = Literal["thresholds", "rounds", "no_mistakes", "budget", "reflector", "too_small", "fitted"]

_MOST_ERRORS = 0.2
"""The share of a split that may give errors. Beyond it, what is left says little about the whole."""
_REFLECTOR_FAILURES = 2
"""In a row, after which the search ends."""


class Step(NamedTuple):
    round: int
    kept: bool
    outcome: str
    add_rules: Sequence[str] = ()


class Search:
    """`best` is the starting rubric until another scores strictly higher. Without `reasons`, this is vanilla."""

    def __init__(
        self,
        start: Rubric,
        train: list[Example],
        validation: list[Example],
        examiner: Examiner,
        reflector: Reflector,
        budget: Budget,
        settings: TuningSettings,
        reasons: bool,
    ) -> None:
        self.best = start
        self.steps: list[Step] = []
        self._train, self._validation, self._settings, self._reasons = train, validation, settings, reasons
        self._examiner, self._reflector, self._budget = examiner, reflector, budget
        self._train_scoring = Scoring(train, reasons)
        self._on_train: dict[Example, Answer] = {}
        """The best rubric's answers, as far as they were asked for."""
        self._was_right: dict[Example, bool] = {}
        """On train, under the latest best rubric that was put to the example."""
        self._shown: Counter[Example] = Counter()
        self._refused: list[dict[str, Any]] = []
        self._tried: list[Rubric] = []
        self._reflector_failures = 0

    async def run(self) -> Stop:
        try:
            await self._score_start()
            for number in range(1, self._settings.rounds + 1):
                if self._clears_thresholds():
                    return "thresholds"
                if not (focus := await self._focus()):
                    return "no_mistakes"
                self._note(await self._round(number, focus))
                if self._reflector_failures >= min(_REFLECTOR_FAILURES, self._settings.rounds):
                    return "reflector"
        except BudgetSpent:
            return "budget"
        return "thresholds" if self._clears_thresholds() else "rounds"

    async def _ask(self, rubric: Rubric, examples: Sequence[Example]) -> dict[Example, Answer]:
        return await self._examiner.answers(rubric, examples, self._reasons)

    async def _score_start(self) -> None:
        self._on_validation = await self._ask(self.best, self._validation)
        require_answers(self._on_validation, self._validation, self._examiner)
        self._validation = list(self._on_validation)
        self._scoring = Scoring(self._validation, self._reasons)
        passes = [answer for example, answer in self._on_validation.items() if not example.fails]
        self._may_lose = sum(answer.fails for answer in passes) + self._settings.max_recall_drop * len(passes) + 1e-9
        self._note(Step(0, True, f"the starting rubric scores {self._standing()}"))

    def _standing(self) -> str:
        known = {name: each.value for name, each in figures(self._on_validation).items() if each.value is not None}
        shown = [name for name in known if self._reasons or name in ("specificity", "recall")]
        parts = ", ".join(f"{name.replace('_', ' ')} {known[name]:.2f}" for name in shown)
        return f"{self._scoring.total(self._on_validation):.2f} on validation ({parts})"

    def _note(self, step: Step) -> None:
        self.steps.append(step)
        calls = self._budget.usage.calls
        log.info("%s, round %d: %s; %d calls so far", self.best.criterion, step.round, step.outcome, calls)

    def _clears_thresholds(self) -> bool:
        found = figures(self._on_validation)
        values = {name: found[name].value for name in ("specificity", "recall", "reasoning_agreement")}
        return all(value is None or value >= getattr(self._settings, name) for name, value in values.items())

    async def _focus(self) -> Answers:
        """Mistakes of the best rubric on train. Those that have led to fewer refused edits come first."""
        size, likeliest = self._settings.focus_size, {False: 0, None: 1, True: 2}
        erring = {example.fails for example, answer in self._on_validation.items() if not answer.is_right(example)}
        unjudged = [example for example in self._train if example not in self._on_train]
        unjudged.sort(key=lambda example: (example.fails not in erring, likeliest[self._was_right.get(example)]))
        for number, batch in enumerate(_growing(unjudged, size)):
            # Where mistakes are scarce, half a set is enough: the rest would cost more than trying the edit.
            if sum(not self._shown[example] for example in self._mistakes()) >= (size / 2 if number else size):
                break
            self._learn(await self._ask(self.best, batch))
        chosen = sorted(self._mistakes(), key=lambda example: self._shown[example])[:size]
        self._shown.update(chosen)
        return {example: self._on_train[example] for example in chosen}

    def _mistakes(self) -> list[Example]:
        return [example for example, answer in self._on_train.items() if not answer.is_right(example)]

    def _learn(self, answers: Answers) -> None:
        self._on_train.update(answers)
        self._was_right |= {example: answer.is_right(example) for example, answer in answers.items()}

    async def _round(self, number: int, focus: Answers) -> Step:
        try:
            async with self._budget.slot():
                edit = await self._reflector.propose(self.best, focus, self._refused, number)
        except ModelError as error:
            self._reflector_failures += 1
            return Step(number, False, f"the reflector gave no edit ({error})")
        self._reflector_failures = 0
        try:
            candidate = self._reflector.edited(self.best, edit, list(focus))
            if candidate in self._tried:
                raise BadEdit("it was tried before")
            self._tried.append(candidate)
            screened = await self._screen(candidate, focus)
            self._on_validation = await self._validate(candidate)
        except BadEdit as why:
            rules = [rule[:200] for rule in edit.add_rules[:3]]
            self._refused.append({"add_rules": rules, "remove": edit.remove[:10], "refused_because": str(why)})
            return Step(number, False, f"edit refused: {why}", edit.add_rules)
        self.best, self._on_train, self._refused = candidate, {}, []
        self._shown.clear()
        self._learn(screened)
        return Step(number, True, f"edit kept, and scores {self._standing()}", edit.add_rules)

    async def _screen(self, candidate: Rubric, focus: Answers) -> Answers:
        """Its answers on the mistakes that it was written for, and on a few passes, which a stricter rule breaks."""
        answers = await self._ask(candidate, list(focus))
        if self._train_scoring.gain(focus, answers) <= 0:
            raise BadEdit("it mends none of the mistakes")
        passes = [example for example in self._train if not example.fails and self._was_right.get(example, True)]
        answers |= await self._ask(candidate, passes[: min(len(focus), 1 + len(self._validation) // 16)])
        suspect = [each for each in answers if each not in self._on_train and not answers[each].is_right(each)]
        self._learn(await self._ask(self.best, suspect))
        if self._train_scoring.gain(self._on_train, answers) <= 0:
            raise BadEdit("it breaks as much as it mends")
        return answers

    async def _validate(self, candidate: Rubric) -> dict[Example, Answer]:
        """Its answers on all of validation if it wins. Only the best's mistakes can gain, so they go first."""
        best = self._on_validation
        answers: dict[Example, Answer] = {}
        wrong = [example for example in self._validation if not best[example].is_right(example)]
        right = sorted((each for each in self._validation if best[each].is_right(each)), key=lambda each: each.fails)
        for batch in (wrong, *_growing(right, 2 * self._settings.focus_size)):
            answers |= await self._ask(candidate, batch)
            # An error says nothing either way, so the best rubric's answer stands in for it.
            unanswered = {example: best[example] for example in batch if example not in answers}
            answers |= unanswered
            if len(unanswered) > max(1, _MOST_ERRORS * len(batch)):
                raise BadEdit("the judge gives errors with it")
            if sum(answer.fails and not example.fails for example, answer in answers.items()) > self._may_lose:
                raise BadEdit("it fails too many good texts, and falls below the recall floor")
            if self._scoring.gain(best, answers) <= 0:
                raise BadEdit("it scores no higher on validation")
        return answers


def _growing(examples: list[Example], size: int) -> Iterator[list[Example]]:
    """Batches that grow by half, so that an early stop wastes few calls and a late one few round trips."""
    start = 0
    while start < len(examples):
        yield examples[start : start + size]
        start, size = start + size, size + (size + 1) // 2


def require_answers(answers: Answers, examples: Sequence[Example], examiner: Examiner) -> None:
    if len(answers) < (1 - _MOST_ERRORS) * len(examples):
        missing = len(examples) - len(answers)
        raise Unavailable(f"{missing} of {len(examples)} benchmark items got no answer: {examiner.last_error}")
