"""One criterion's tuning run: the search, and the starting and the best rubric measured once on test."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from monitoring.scorecard.benchmark import SPLITS, Benchmark
from monitoring.scorecard.rubric_score import Answers, Scoring, compared
from schemas.rubrics import Evidence, Rubric
from schemas.settings.tuning import TuningSettings
from workers.tuning.budget import BudgetSpent
from workers.tuning.cut import with_fitted_cut
from workers.tuning.examiner import Examiner, TuningModels
from workers.tuning.reflector import Reflector
from workers.tuning.search import Search, Step, Stop, require_answers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuned:
    start: Rubric
    best: Rubric
    """The winner on validation. It is proposed only if it also scores `higher_on_test`."""
    higher_on_test: bool
    evidence: Evidence
    stopped: Stop
    summary: str
    steps: Sequence[Step] = ()
    errors: int = 0

    @property
    def improved(self) -> bool:
        """Whether it scores higher on test by more than chance could give."""
        return self.higher_on_test and not self.evidence.inconclusive


async def tune(
    start: Rubric,
    benchmark: Benchmark,
    tuning_models: TuningModels,
    settings: TuningSettings,
    vanilla: bool = False,
) -> Tuned:
    """Both methods are measured on test with the meta-judge, so that their figures can be compared."""
    # A rubric from elsewhere may hold a benchmark text, with its answer, as an anchor.
    anchors = {anchor.text for anchor in start.anchors}
    train, validation, test = (
        [each for each in benchmark.split(name) if each.item.text not in anchors] for name in SPLITS
    )
    budget, examiner = tuning_models.budget, Examiner(tuning_models)
    calls, cost = budget.usage.calls, budget.usage.cost
    # A judge that gives a probability writes no reasons, and the checker reads no rules.
    chat, steps = start.api == "chat", list[Step]()
    reasons = chat and not vanilla

    async def search() -> tuple[Rubric, Stop]:
        fitted = start if chat else await with_fitted_cut(start, train + validation, examiner)
        steps.extend(
            []
            if chat
            else [Step(0, fitted is not start, f"the cut is fitted to {len(train + validation)} labelled texts")]
        )
        if start.api == "checker":
            return fitted, "fitted"
        reflector = Reflector(tuning_models.reflector, start, settings, not vanilla)
        edits = Search(fitted, train, validation, examiner, reflector, budget, settings, reasons)
        stopped = await edits.run()
        steps.extend(edits.steps)
        return edits.best, stopped

    def evidence(before: Answers, after: Answers) -> Evidence:
        return Evidence(
            method="fit" if not chat else "vanilla" if vanilla else "rart",
            judge=str(start.model),
            splits={name: len(benchmark.split(name)) for name in SPLITS},
            rounds=max((step.round for step in steps), default=0),
            calls=budget.usage.calls - calls,
            cost=budget.usage.cost - cost,
            **compared(before, after, reasons, balanced=not chat),
        )

    if shortfall := benchmark.shortfall(settings):
        return Tuned(start, start, False, evidence({}, {}), "too_small", f"Not tuned: {shortfall}.")
    _introduce(benchmark, settings)
    try:
        before = await examiner.answers(start, test, reasons=chat)
    except BudgetSpent:
        summary = "Not tuned: the budget ran out before the current rubric was measured."
        return Tuned(start, start, False, evidence({}, {}), "budget", summary)
    require_answers(before, test, examiner)

    # What the search finds is worth nothing unmeasured, so the calls for that are kept back.
    budget.reserved = len(before) + sum(len(example.rationales) for example in before if example.fails)
    try:
        winner, stopped = await search()
    except BudgetSpent:
        winner, stopped = start, "budget"
    budget.reserved, best, after = 0, start, before
    if winner is not start:
        try:
            after, best = await examiner.answers(winner, list(before), reasons=chat), winner.unscreened
        except BudgetSpent:
            stopped = "budget"
        require_answers(after, list(before), examiner)
        before = {example: before[example] for example in after}
    higher = Scoring(list(before), reasons, balanced=not chat).gain(before, after) > 0
    found = evidence(before, after)
    summary = _summary(found, higher, best is not start, stopped)
    if stopped == "reflector" and best is start:
        summary = f"Not tuned: {steps[-1].outcome}."
    return Tuned(start, best, higher, found, stopped, summary, steps, examiner.errors)


def _introduce(benchmark: Benchmark, settings: TuningSettings) -> None:
    name, summary = benchmark.criterion, benchmark.summary(settings)
    sizes = ", ".join(f"{split} {counts['items']}" for split, counts in summary["splits"].items())
    log.info("%s: tuning on %d fails and %d passes (%s)", name, summary["fails"], summary["passes"], sizes)
    if unexplained := summary["fails_without_rationale"]:
        log.warning("%s: %d fails have no rationale, and count only for specificity", name, unexplained)
    for cause, count in benchmark.left_out.items():
        log.warning("%s: left out %d %s", name, count, cause)


def _summary(evidence: Evidence, higher: bool, won_validation: bool, stopped: Stop) -> str:
    if higher:
        counts = f"it mends {evidence.fixed_count} items and breaks {evidence.broken_count}"
        if evidence.inconclusive:
            return f"Inconclusive on the test split: {counts}, a gain that chance could give."
        return f"Better on the test split: {counts}."
    if won_validation:
        return "No better than the current rubric: an edit won on validation, but not on the test split."
    why = {
        "thresholds": "it clears every threshold on validation already",
        "fitted": "the labels give no other cut",
        "no_mistakes": "it makes no mistake on train to learn from",
        "budget": "the budget ran out before an edit had won and been measured",
    }
    return f"No better than the current rubric: {why.get(stopped, 'no edit scored higher on validation')}."
