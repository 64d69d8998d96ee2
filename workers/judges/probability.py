"""The judge whose model gives a probability for each label: a decision model, or one token of a chat model."""

import string
from collections.abc import Mapping

from monitoring.screens.linear import probability_signals
from schemas import limits
from schemas.errors import BadInput
from schemas.record import Mark
from schemas.rubrics import Rubric
from workers.judges.planted import without_verdicts
from workers.judges.protocol import Judgment, Subject
from workers.model.client import Model
from workers.model.decisions import Question
from workers.model.prompt import Prompt, render

_MOST_LOGPROBS = 20
"""Servers give the probabilities of at most this many tokens."""


class ProbabilityJudge:
    """A text passes if its passing labels together are likelier than the rubric's cut."""

    paused = None

    def __init__(self, model: Model, rubric: Rubric) -> None:
        self.rubric, self.models, self._model = rubric, (model,), model
        self._labels = (
            _one_token_each(rubric.labels) if rubric.api == "logprobs" else {str(each): each for each in rubric.labels}
        )
        instructions = render(
            "judges/question", rubric=rubric, options=self._labels if rubric.api == "logprobs" else None
        )
        self._question = Question(instructions, tuple(self._labels), ordered=rubric.scale is not None)

    async def __call__(self, subject: Subject, sample: int = 0) -> Judgment:
        shown = subject.shown(self.rubric.sees)
        judgment = await self._ask(shown)
        if not (self.rubric.passes(judgment.label) and (rest := without_verdicts(shown))):
            return judgment
        return min(judgment, await self._ask(rest), key=lambda each: each.probability or 0)

    async def _ask(self, shown: str) -> Judgment:
        question, rubric = self._question, self.rubric
        if rubric.api == "logprobs":
            answer = await self._model.choose(Prompt(question.instructions, shown), question.options)
        else:
            answer = await self._model.decide(shown, question)
        chances = {self._labels[option]: min(1.0, chance) for option, chance in answer.items()}
        probability = min(1.0, sum(chance for label, chance in chances.items() if rubric.passes(label)))
        passes = probability > rubric.cut
        label = max((each for each in chances if rubric.passes(each) == passes), key=chances.__getitem__)
        # The model writes no words, so a fail tells the reviser which guideline to check the text against.
        reason = f"The chance that it meets the guideline is {probability:.0%}."
        reason = reason if passes else limits.clip(f"{reason} Change whatever goes against this: {rubric.guideline}")
        return Judgment(reason, label, self._model.name, chances[label], probability, probability_signals(probability))


def _one_token_each(labels: tuple[Mark, ...]) -> Mapping[str, Mark]:
    """Numbers of two digits, or with a sign, may be several tokens, so such a scale is answered in letters."""
    if len(labels) > _MOST_LOGPROBS:
        raise BadInput(f'api = "logprobs" takes a scale of at most {_MOST_LOGPROBS} points')
    if all(isinstance(label, str) or 0 <= label <= 9 for label in labels):
        return {str(label): label for label in labels}
    return dict(zip(string.ascii_uppercase, labels, strict=False))
