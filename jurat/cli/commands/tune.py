"""jurat tune"""

import logging
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Annotated

from jurat.cli.connect import connect, open_models
from jurat.cli.label_options import LabelOptions
from jurat.cli.options import (
    By,
    Config,
    CurrentGuidelineOnly,
    Json,
    about,
    command,
    flag,
    option_group,
    whole,
)
from jurat.cli.output import print_json
from jurat.cli.overrides import overridden
from jurat.cli.tuning.inputs import read_labelled, read_texts
from jurat.cli.tuning.names import chosen_criteria, person
from jurat.cli.tuning.results import print_tuned, tuned_json
from jurat.cli.versions import open_rubrics
from jurat.files.benchmark import read_rubrics
from jurat.files.layout import quoted
from monitoring.scorecard.benchmark import Benchmark, build_benchmark
from schemas.errors import BadInput
from schemas.settings import Settings, load_settings
from schemas.settings.embedded import CHECKER
from workers.rubrics.configured import rubrics_for_files
from workers.rubrics.lineage import Version
from workers.tuning.budget import Budget
from workers.tuning.examiner import TUNING_ROLES, TuningModels
from workers.tuning.tune import Tuned, tune
from workers.views.reply_cache import ReplyCache

log = logging.getLogger(__name__)

Show = Callable[[Tuned, Version | None], None]
app = command(
    "tune",
    "With --criterion, only that one is tuned. On the live benchmark a better rubric becomes a "
    "candidate; on files no broker is needed, and `jurat rubric propose --from` takes the output of --json.",
)


@option_group
class TuneOptions(LabelOptions):
    items: Annotated[str | None, about("FILE", "texts to tune on, in place of the live benchmark")] = None
    labels: Annotated[str | None, about("FILE", "their labels and rationales, if not in the same file")] = None
    rubrics: Annotated[str | None, about("FILE", "on files, start from these and not from the guidelines")] = None
    cost: Annotated[bool, flag("fit the criteria's screens, to spare calls to the judge; labels are optional")] = False
    allowance: Annotated[
        float | None, about("SHARE", "with --cost: of the judge's verdicts, what screens may change (default: 0.05)")
    ] = None
    vanilla: Annotated[bool, flag("the ablation: no rationales, and no meta-judge in the loop")] = False
    rounds: Annotated[int | None, whole("the most edits to try (default: 8)")] = None
    max_calls: Annotated[int | None, whole("stop at this many model calls")] = None
    max_cost: Annotated[float | None, about("AMOUNT", "stop at this cost, by the models' prices")] = None
    current_guideline_only: CurrentGuidelineOnly = False
    fresh: Annotated[bool, flag("drop the cached replies first")] = False
    dry_run: Annotated[bool, flag("propose nothing, and write nothing to the history")] = False
    json: Json = False
    by: By = None
    config: Config = None


@app.default
async def run(*, options: TuneOptions = TuneOptions()) -> None:
    settings = _with_options(load_settings(options.config), options)
    if not options.items and (options.labels or options.rubrics):
        raise BadInput("--labels and --rubrics are for tuning on files, which needs the texts: add --items FILE")
    if options.cost:
        return await _fit_screens(options, settings)
    if options.allowance is not None:
        raise BadInput("--allowance is for fitting screens: add --cost")
    found = {}

    def show(tuned: Tuned, candidate: Version | None) -> None:
        found[tuned.start.criterion] = tuned_json(tuned, candidate)
        if not options.json:
            print_tuned(tuned, candidate)

    await (_on_files(options.items, options, settings, show) if options.items else _live(options, settings, show))
    if options.json:
        print_json({"criteria": found})
    return None


async def _fit_screens(options: TuneOptions, settings: Settings) -> None:
    from jurat.cli.tuning import cost

    if options.vanilla or options.rounds is not None:
        raise BadInput("--vanilla and --rounds are for tuning a rubric's words, which --cost leaves as they are")
    results = cost.Results(options.json)
    if not options.items:
        await cost.fit_live(
            settings, options.criterion, person(options.by), options.fresh, options.dry_run, results.add
        )
    else:
        items, labelled = (
            read_labelled(options.items, options.labels, options, settings.criteria, "sampled")
            if options.labels
            else (read_texts(options.items, options.columns), [])
        )
        tuned = read_rubrics(options.rubrics) if options.rubrics else {}
        await cost.fit_on_files(settings, options.criterion, items, labelled, tuned, options.fresh, results.add)
    results.finish()


def _with_options(settings: Settings, options: TuneOptions) -> Settings:
    settings = overridden(
        settings,
        "tuning",
        allowance=options.allowance,
        rounds=options.rounds,
        max_calls=options.max_calls,
        max_cost=options.max_cost,
        current_guideline_only=options.current_guideline_only or None,
    )
    settings.require_prices_for_budget()
    return settings


def _tables(settings: Settings) -> list[str]:
    """The checker is tuned with no other model."""
    named = [each.judge for each in settings.criteria.values() if settings.judge_of(each) != CHECKER]
    return [*named, *TUNING_ROLES] if named or not settings.criteria else []


def _require_enough(benchmarks: Mapping[str, Benchmark], settings: Settings) -> None:
    shortfalls = {name: benchmark.shortfall(settings.tuning) for name, benchmark in benchmarks.items()}
    if all(shortfalls.values()):
        causes = "; ".join(f"{name}: {shortfall}" for name, shortfall in shortfalls.items())
        raise BadInput(f"{causes}. Label more, or lower tuning.min_fails and tuning.min_passes")


async def _on_files(items: str, options: TuneOptions, settings: Settings, show: Show) -> None:
    names = list(chosen_criteria(options.criterion, settings.criteria))
    _, labelled = read_labelled(items, options.labels, options, settings.criteria, "sampled")
    in_file = list(dict.fromkeys(label.criterion for _, label in labelled))
    if not (names := [name for name in names if name in in_file]):
        raise BadInput(f"the labels are on {quoted(in_file)}; add [criteria.NAME] with its guideline to the settings")
    tuned = read_rubrics(options.rubrics) if options.rubrics else {}
    benchmarks = {}
    for name in names:
        newest = max(label.guideline_version or 0 for _, label in labelled if label.criterion == name)
        benchmarks[name] = build_benchmark(name, settings.criteria[name], labelled, settings.tuning, newest)
    _require_enough(benchmarks, settings)
    tables = _tables(settings)
    async with open_models(settings, tables) as models:
        rubrics = rubrics_for_files(settings, models.judge_models(), tuned)
        if unknown := [name for name in in_file if name not in settings.criteria]:
            log.warning("the settings have no guideline for %s, which is not tuned", quoted(unknown))
        with closing(ReplyCache(settings)) as cache:
            if options.fresh:
                cache.empty()
            at_once = max((models.role(table).settings.concurrency for table in tables), default=1)
            budget = Budget(lambda: at_once, settings.tuning.max_calls, settings.tuning.max_cost)
            tuning_models = TuningModels(models, cache, budget, background=False)
            for name, benchmark in benchmarks.items():
                show(await tune(rubrics[name], benchmark, tuning_models, settings.tuning, options.vanilla), None)


async def _live(options: TuneOptions, settings: Settings, show: Show) -> None:
    from workers.tuning.benchmark import live_benchmarks
    from workers.tuning.live import live_tuning_models, record
    from workers.tuning.pace import Pace

    by = person(options.by)
    async with connect(settings, _tables(settings)) as process:
        store, pace = await open_rubrics(process, to_judge=True), Pace(process.runtime, process.kafka, settings)
        rubrics = chosen_criteria(options.criterion, store.history.live)
        benchmarks = await live_benchmarks(process.scorecard, rubrics, settings.tuning)
        _require_enough(benchmarks, settings)
        async with live_tuning_models(
            settings, store, process.reviews.view, process.models, pace, fresh=options.fresh
        ) as tuning_models:
            for name, benchmark in benchmarks.items():
                tuned = await tune(rubrics[name], benchmark, tuning_models, settings.tuning, options.vanilla)
                show(tuned, None if options.dry_run or not tuned.steps else await record(store, tuned, by))
