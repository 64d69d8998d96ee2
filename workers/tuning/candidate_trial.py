"""Measuring any candidate against the live version on the benchmark: accuracy, cost and latency."""

import logging
from collections.abc import Sequence
from statistics import median
from typing import Any

from monitoring.scorecard.benchmark import Benchmark, Example
from monitoring.scorecard.rubric_score import Answers, compared
from schemas.errors import BadInput, Unavailable
from schemas.rubrics import Evidence, Rubric, Spend
from schemas.settings.tuning import TuningSettings
from workers.model.models import Models
from workers.rubrics.merge import changed_parts
from workers.tuning.budget import Budget, BudgetSpent
from workers.tuning.examiner import Examiner, TuningModels
from workers.tuning.pace import Pace
from workers.tuning.search import require_answers

log = logging.getLogger(__name__)

_LEARNT_PARTS = {"rules", "anchors", "cut"}


async def measure_candidate(
    live: Rubric, candidate: Rubric, benchmark: Benchmark, models: Models, pace: Pace, settings: TuningSettings
) -> Evidence:
    """No reply comes from a cache, so that cost and latency are those of real calls.

    A change that may have been learnt from train and validation is measured on test alone, and any other on all splits.
    """
    fitted = live.weights or candidate.weights
    split = "test" if fitted or _LEARNT_PARTS.intersection(changed_parts(live, candidate)) else "all"
    anchors = {anchor.text for anchor in (*live.anchors, *candidate.anchors)}
    examples = [each for each in benchmark.examples if split in ("all", each.split) and each.item.text not in anchors]
    if not examples:
        where = "the benchmark's test split" if split == "test" else "the benchmark"
        raise BadInput(f"{where} has no labelled text for {live.criterion}; `jurat benchmark show` says what it holds")
    runs = {each: Budget(pace, settings.max_calls, settings.max_cost) for each in ("before", "after")}
    spend, figures = {}, dict[str, Any]()
    after, spend["after"] = await _measured(candidate, examples, models, runs["after"])
    try:
        before, spend["before"] = await _measured(live, list(after), models, runs["before"])
    except (Unavailable, BadInput) as error:
        # The usual reason to test another model is that the live one has been retired.
        log.warning("the live version could not be measured: %s", error)
        figures = compared(after, after) | {"before": {}, "difference": {}}
    else:
        figures = compared(before, {example: after[example] for example in before})
    for side in ("before", "after", "difference"):
        # The meta-judge is not asked, so that its calls do not count in the cost.
        figures[side] = {name: each for name, each in figures[side].items() if name in ("specificity", "recall")}
    return Evidence(
        method="test",
        judge=str(candidate.model),
        splits={split: len(examples)},
        calls=sum(run.usage.calls for run in runs.values()),
        cost=sum(run.usage.cost for run in runs.values()),
        spend=spend,
        **figures,
    )


async def _measured(
    rubric: Rubric, examples: Sequence[Example], models: Models, budget: Budget
) -> tuple[Answers, Spend]:
    examiner, usage = Examiner(TuningModels(models, None, budget, background=True, screened=True)), budget.usage
    try:
        answers = await examiner.answers(rubric, examples, reasons=False)
    except BudgetSpent:
        raise BadInput("the test costs more than tuning.max_calls or tuning.max_cost allows") from None
    require_answers(answers, examples, examiner)
    return answers, Spend(
        judge=str(rubric.model),
        cost_per_1000=1000 * usage.cost / len(answers),
        tokens_per_verdict=(usage.prompt_tokens + usage.completion_tokens) / len(answers),
        median_seconds=median(examiner.seconds),
    )
