"""Fitting the cut of a judge that gives a probability, and the weights of the checker's signals, to people's labels."""

import asyncio
from collections.abc import Sequence

from monitoring.scorecard.benchmark import Example
from monitoring.scorecard.rubric_score import Answers
from monitoring.screens.linear import Features, probability
from monitoring.screens.regression import best_cut, fit_linear, held_out_scores
from schemas.gate import fingerprint
from schemas.rubrics import Rubric
from workers.tuning.examiner import Examiner
from workers.tuning.search import require_answers

_FEWEST_GROUPS = 10


async def with_fitted_cut(rubric: Rubric, examples: Sequence[Example], examiner: Examiner) -> Rubric:
    """The rubric with the cut that has the best balanced accuracy on these examples, or itself if there is none."""
    answers = await examiner.answers(rubric, examples, reasons=False)
    require_answers(answers, examples, examiner)
    fitted = await asyncio.to_thread(_fit_weights if rubric.api == "checker" else _fit_cut, rubric, answers)
    return rubric if fitted.says_the_same(rubric) else fitted


def _fit_cut(rubric: Rubric, answers: Answers) -> Rubric:
    cut = best_cut([answer.probability or 0 for answer in answers.values()], [not each.fails for each in answers])
    return rubric if cut is None else rubric.model_copy(update={"cut": cut})


def _fit_weights(rubric: Rubric, answers: Answers) -> Rubric:
    rows = [Features(answer.signals or {}) for answer in answers.values()]
    passed = [not example.fails for example in answers]
    # Texts that share a context stay in one fold, or the cut would be chosen on scores that had seen that context.
    groups = [fingerprint("", example.item.context) for example in answers]
    groups = groups if len(set(groups)) >= _FEWEST_GROUPS else [example.item.fingerprint for example in answers]
    if (cut := best_cut(held_out_scores(rows, passed, groups), passed)) is None:
        return rubric
    return rubric.model_copy(update={"weights": fit_linear(rows, passed, groups), "cut": probability(cut)})
