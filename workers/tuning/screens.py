"""One criterion's fit of screens: asking them about drafts that the judge has judged, and what that would save."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from monitoring.screens.bounds import fewest_rows
from monitoring.screens.fit import fit_screens, is_calibration
from monitoring.screens.linear import Features
from monitoring.screens.records import Option, Row
from schemas.errors import BadInput, ModelError, Unavailable
from schemas.gate import fingerprint
from schemas.labels import Item
from schemas.rubrics import FittedScreens, JudgeModel, Rubric
from schemas.savings import Choice, Savings
from schemas.screens import LARGEST_ALLOWANCE, LEARNED
from schemas.settings import Settings
from schemas.settings.gate import NO_SCREENS_ON_A_SCALE, Criterion
from workers.judges.protocol import Judge, subject_of
from workers.judges.screens import as_screen, facts_seen, learned_opinion, model_opinion
from workers.tuning.budget import BudgetSpent
from workers.tuning.examiner import TuningModels
from workers.tuning.screen_costs import Costs, measure_costs

log = logging.getLogger(__name__)

T = TypeVar("T")

_AT_ONCE = 32
_PROGRESS_SECONDS = 10
_MOST_ERRORS = 0.5


class Sampled(NamedTuple):
    """A draft to fit on. The fields are those of `Row`, and the judge is asked where `judge_passed` is None."""

    item: Item
    judge_passed: bool | None = None
    uniform: bool = True
    people_passed: bool | None = None
    label_weight: float = 1


@dataclass(frozen=True)
class Screened:
    start: Rubric
    best: Rubric | None
    """`start` with the fitted screens. None if nothing can be saved."""
    savings: Savings


def why_not_screened(name: str, criterion: Criterion, names: Sequence[str]) -> str | None:
    if not names:
        return f'it lists no screens; add screens = ["{LEARNED}"] to [criteria.{name}]'
    return NO_SCREENS_ON_A_SCALE if criterion.scale else None


async def tune_screens(
    start: Rubric,
    names: Sequence[str],
    known: Mapping[str, JudgeModel],
    sample: Sequence[Sampled],
    tuning_models: TuningModels,
    settings: Settings,
) -> Screened:
    """Fit the named screens. `known` has the model of each, where this process knows it."""
    tuning, usage = settings.tuning, tuning_models.budget.usage
    calls, cost = usage.calls, usage.cost
    asker = _Asker(start.unscreened, names, known, tuning_models)
    drafts = await asyncio.to_thread(_useful_drafts, start, sample)
    rows: list[Row] = []
    costs, budget_spent = Costs(False, 1, dict.fromkeys(asker.names, 0)), False
    try:
        items = [draft.item for draft, _ in drafts if draft.uniform]
        costs = await measure_costs(start.unscreened, asker.screen_rubrics, asker.names, items, tuning_models)
        await asker.fill(rows, drafts)
    except BudgetSpent:
        budget_spent = True
    if asker.judge_errors > _MOST_ERRORS * len(drafts):
        raise Unavailable(f"the judge gave no verdict on most texts: {asker.last_error}")
    allowances = sorted({tuning.allowance / 2, tuning.allowance, min(2 * tuning.allowance, LARGEST_ALLOWANCE)})
    # A failed draft is rewritten, judged again on every criterion, and compared with the original.
    revision = (len(settings.criteria) + 2) * costs.judge if start.required and settings.gate.max_revisions else 0
    fit = await asyncio.to_thread(
        fit_screens,
        sorted(rows, key=lambda row: (row.group, row.judge_passed)),
        costs.screens,
        costs.judge,
        allowances=allowances,
        audit_share=tuning.audit_share,
        revision_cost=revision,
    )
    savings = Savings(
        allowance=tuning.allowance,
        choices=[_choice(option) for option in fit.options.values()],
        audit_share=tuning.audit_share,
        priced=costs.priced,
        judge_spend=costs.judge,
        costs=costs.screens,
        unusable=asker.unusable,
        verdicts=len(rows),
        labels=sum(row.people_passed is not None for row in rows),
        calibration_fails=fit.calibration_fails,
        calibration_passes=fit.calibration_passes,
        needed=fewest_rows(tuning.allowance),
        errors=asker.errors,
        budget_spent=budget_spent,
        calls=usage.calls - calls,
        cost=usage.cost - cost,
    )
    if not (screens := fit.options[tuning.allowance].screens):
        return Screened(start, None, savings)
    fitted = FittedScreens(**dict(screens), models={name: known[name] for name in screens.names if name != LEARNED})
    return Screened(start, start.model_copy(update={"screens": fitted}), savings)


def _choice(option: Option) -> Choice:
    figures = {field: getattr(option, field) for field in Choice.model_fields if field != "screens"}
    return Choice(**figures, screens=option.names)


def _useful_drafts(rubric: Rubric, sample: Sequence[Sampled]) -> list[tuple[Sampled, str]]:
    """Each with its group, in a random order that is the same in every run. Any start of it is a fair sample."""
    groups = [fingerprint("", facts_seen(rubric, subject_of(each.item))) for each in sample]
    absent = {fingerprint("", []), *(groups if len(set(groups)) == 1 else ())}
    drafts = [
        (each, fingerprint(each.item.text, None) if group in absent else group)
        for each, group in zip(sample, groups, strict=True)
    ]
    # A draft that is not uniform sets no threshold, so in the calibration part only a label gives it a use.
    useful = [
        (each, group)
        for each, group in drafts
        if each.uniform or each.people_passed is not None or not is_calibration(group)
    ]
    return sorted(useful, key=lambda draft: fingerprint(draft[0].item.text, draft[1]))


class _Asker:
    def __init__(
        self, rubric: Rubric, names: Sequence[str], known: Mapping[str, JudgeModel], tuning_models: TuningModels
    ) -> None:
        self._rubric, self._budget, self._judge = rubric, tuning_models.budget, tuning_models.judge(rubric)
        self._screens: dict[str, Judge] = {}
        self.unusable: dict[str, str] = {}
        self.errors = self.judge_errors = 0
        self.last_error: ModelError | None = None
        for name in (each for each in names if each != LEARNED):
            try:
                if name not in known:
                    raise BadInput(f"these settings name no model in [models.{name}]")
                self._screens[name] = tuning_models.judge(as_screen(rubric, known[name]))
            except BadInput as error:
                self.unusable[name] = str(error)
        self.names = [name for name in names if name not in self.unusable]
        self.screen_rubrics = {name: each.rubric for name, each in self._screens.items()}
        if not self.names:
            raise BadInput(
                "; ".join(f"the screen {name} cannot be asked: {why}" for name, why in self.unusable.items())
            )

    async def fill(self, rows: list[Row], drafts: Sequence[tuple[Sampled, str]]) -> None:
        """Add a row for each draft that has a verdict. Those that are finished stay, if the budget ends the run."""
        told = time.monotonic()

        async def work(queue: Iterator[tuple[Sampled, str]]) -> None:
            nonlocal told
            for draft, group in queue:
                if row := await self._row(draft, group):
                    rows.append(row)
                if time.monotonic() > told + _PROGRESS_SECONDS:
                    told = time.monotonic()
                    log.info("%s: screened %d of %d drafts", self._rubric.criterion, len(rows), len(drafts))

        # Calls in flight are paid for, so they finish and reach the cache even if another has ended the run.
        for failure in await asyncio.gather(*map(work, [iter(drafts)] * _AT_ONCE), return_exceptions=True):
            if failure:
                raise failure

    async def _row(self, draft: Sampled, group: str) -> Row | None:
        subject, passed = subject_of(draft.item), draft.judge_passed
        if passed is None:
            if not (judgment := await self._unless_error(lambda: self._judge(subject))):
                self.judge_errors += 1
                return None
            passed = self._rubric.passes(judgment.label)
        opinions: dict[str, Features] = {}
        for name, screen in self._screens.items():
            if opinion := await self._unless_error(partial(model_opinion, screen, subject)):
                opinions[name] = opinion.features
        if LEARNED in self.names:
            opinions[LEARNED] = (await asyncio.to_thread(learned_opinion, self._rubric, subject)).features
        return Row(opinions, passed, group, draft.uniform, draft.people_passed, draft.label_weight)

    async def _unless_error(self, call: Callable[[], Awaitable[T]]) -> T | None:
        try:
            async with self._budget.slot():
                return await call()
        except ModelError as error:
            self.errors, self.last_error = self.errors + 1, error
            return None
