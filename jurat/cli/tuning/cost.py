"""`jurat tune --cost`: fitting screens, on files or on the live stream."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any

from jurat.cli.connect import connect, open_models
from jurat.cli.output import print_json
from jurat.cli.tuning.display import print_savings, rubric_json, say
from jurat.cli.tuning.names import chosen_criteria
from jurat.cli.tuning.results import print_candidate
from jurat.cli.versions import open_rubrics
from monitoring.scorecard.benchmark import build_benchmark
from schemas.errors import BadInput
from schemas.labels import Item, Label
from schemas.rubrics import Rubric
from schemas.settings import Settings
from schemas.settings.embedded import CHECKER
from workers.rubrics.configured import rubrics_for_files
from workers.rubrics.lineage import Version
from workers.rubrics.savings_text import summary
from workers.rubrics.text import rubric_diff
from workers.tuning.budget import Budget
from workers.tuning.examiner import TuningModels
from workers.tuning.live import live_tuning_models
from workers.tuning.live_screens import awaiting_refit, fit_on_traffic, record_screens, screens_to_fit
from workers.tuning.pace import Pace
from workers.tuning.screen_sample import with_labels
from workers.tuning.screens import Sampled, Screened, tune_screens, why_not_screened
from workers.views.reply_cache import ReplyCache

log = logging.getLogger(__name__)

Show = Callable[[Screened, Version | None], None]


async def fit_on_files(
    settings: Settings,
    criterion: str | None,
    items: Sequence[Item],
    labelled: Sequence[tuple[Item | None, Label]],
    tuned: Mapping[str, Rubric],
    fresh: bool,
    show: Show,
) -> None:
    """The texts are taken for a uniform sample of the traffic, unless their `source` says otherwise."""
    criteria = chosen_criteria(criterion, settings.criteria)
    names = _fittable({name: why_not_screened(name, each, each.screens) for name, each in criteria.items()})
    distinct = sorted({item.fingerprint: item for item in items}.items())[: settings.tuning.screen_sample]
    drafts = [Sampled(item, uniform=item.source == "sampled") for _, item in distinct]
    async with open_models(settings, _tables(settings)) as models:
        known = models.judge_models()
        rubrics = rubrics_for_files(settings, known, tuned)
        with closing(ReplyCache(settings)) as cache:
            if fresh:
                cache.empty()
            at_once = settings.models.table("judge").concurrency
            budget = Budget(lambda: at_once, settings.tuning.max_calls, settings.tuning.max_cost)
            tuning_models = TuningModels(models, cache, budget, background=False)
            for name in names:
                sample = with_labels(drafts, build_benchmark(name, criteria[name], labelled, settings.tuning).examples)
                screens = criteria[name].screens
                show(await tune_screens(rubrics[name], screens, known, sample, tuning_models, settings), None)


async def fit_live(settings: Settings, criterion: str | None, by: str, fresh: bool, dry_run: bool, show: Show) -> None:
    async with connect(settings, _tables(settings)) as process:
        store, pace = await open_rubrics(process, to_judge=True), Pace(process.runtime, process.kafka, settings)
        lineage_of = store.history.lineage
        names = _fittable(
            {
                name: why_not_screened(name, rubric, screens_to_fit(lineage_of(name), settings))
                for name, rubric in chosen_criteria(criterion, store.history.live).items()
            }
        )
        reviews = await process.reviews.ready()
        async with live_tuning_models(settings, store, reviews, process.models, pace, fresh=fresh) as tuning_models:
            for name in names:
                screened = await fit_on_traffic(name, store, process.scorecard, tuning_models, settings)
                # A fit that found nothing leaves a suspension to the retune role, which waits for more verdicts.
                episodes = awaiting_refit(lineage_of(name)) if screened.best else []
                show(screened, None if dry_run else await record_screens(store, screened, by, episodes))


def _tables(settings: Settings) -> list[str]:
    judges = (each.judge for each in settings.criteria.values() if each.screens and settings.judge_of(each) != CHECKER)
    return [*judges, *settings.screen_tables]


def _fittable(obstacles: Mapping[str, str | None]) -> list[str]:
    causes = [f"{name} is not fitted, because {why}" for name, why in obstacles.items() if why]
    if len(causes) == len(obstacles):
        raise BadInput("; ".join(causes))
    for cause in causes:
        log.info("%s", cause)
    return [name for name, why in obstacles.items() if not why]


class Results:
    """Prints each criterion's fit as it ends, or all of them as one JSON object."""

    def __init__(self, as_json: bool) -> None:
        self._as_json, self._found = as_json, dict[str, Any]()

    def add(self, screened: Screened, candidate: Version | None) -> None:
        """Where nothing can be saved, the JSON's `definition` is the starting rubric."""
        name, best = screened.start.criterion, screened.best
        self._found[name] = rubric_json(best or screened.start) | {
            "diff": "\n".join(rubric_diff(screened.start, best)) if best else "",
            "saves": best is not None,
            "summary": summary(screened.savings),
            "savings": screened.savings,
            "candidate": candidate.number if candidate else None,
        }
        if not self._as_json:
            say(*[""] * (len(self._found) > 1), f"{name}:")
            print_savings(screened.savings)
            print_candidate(candidate)

    def finish(self) -> None:
        if self._as_json:
            print_json({"criteria": self._found})
