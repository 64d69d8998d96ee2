"""jurat tune"""

import argparse
import logging
from collections.abc import Callable, Mapping
from contextlib import closing

from pydantic import ValidationError

from jurat.cli.connect import connect, open_models
from jurat.cli.label_options import add_label_options
from jurat.cli.output import print_json
from jurat.cli.tuning.inputs import read_labelled
from jurat.cli.tuning.names import add_by_option, chosen_criteria, person
from jurat.cli.tuning.results import print_tuned, tuned_json
from jurat.cli.versions import open_rubrics
from jurat.files.benchmark import read_rubrics
from jurat.files.layout import quoted
from monitoring.scorecard.benchmark import Benchmark, build_benchmark
from schemas.errors import BadInput, describe
from schemas.settings import Settings, load_settings
from schemas.settings.embedded import CHECKER
from schemas.settings.tuning import TuningSettings
from workers.rubrics.configured import rubrics_for_files
from workers.rubrics.lineage import Version
from workers.tuning.budget import Budget
from workers.tuning.examiner import TUNING_ROLES, TuningModels
from workers.tuning.tune import Tuned, tune
from workers.views.reply_cache import ReplyCache

log = logging.getLogger(__name__)

Show = Callable[[Tuned, Version | None], None]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--items", metavar="FILE", help="texts to tune on, in place of the live benchmark")
    parser.add_argument("--labels", metavar="FILE", help="their labels and rationales, if not in the same file")
    parser.add_argument("--rubrics", metavar="FILE", help="on files, start from these and not from the guidelines")
    parser.add_argument(
        "--vanilla", action="store_true", help="the ablation: no rationales, and no meta-judge in the loop"
    )
    parser.add_argument("--rounds", type=int, metavar="N", help="the most edits to try (default: 8)")
    parser.add_argument("--max-calls", type=int, metavar="N", help="stop at this many model calls")
    parser.add_argument("--max-cost", type=float, metavar="AMOUNT", help="stop at this cost, by the models' prices")
    parser.add_argument(
        "--current-guideline-only",
        action="store_true",
        default=None,
        help="leave out labels given under another guideline",
    )
    parser.add_argument("--fresh", action="store_true", help="drop the cached replies first")
    parser.add_argument("--dry-run", action="store_true", help="propose nothing, and write nothing to the history")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_by_option(parser)
    add_label_options(parser)
    parser.epilog = (
        "With --criterion, only that one is tuned. On the live benchmark a better rubric becomes a candidate; on files "
        "no broker is needed, and `jurat rubric propose --from` takes the output of --json."
    )


async def run(args: argparse.Namespace) -> int:
    settings = _with_options(load_settings(args.config), args)
    if not args.items and (args.labels or args.rubrics):
        raise BadInput("--labels and --rubrics are for tuning on files, which needs the texts: add --items FILE")
    found = {}

    def show(tuned: Tuned, candidate: Version | None) -> None:
        found[tuned.start.criterion] = tuned_json(tuned, candidate)
        if not args.json:
            print_tuned(tuned, candidate)

    await (_on_files if args.items else _live)(args, settings, show)
    if args.json:
        print_json({"criteria": found})
    return 0


def _with_options(settings: Settings, args: argparse.Namespace) -> Settings:
    given = {
        name: value for name, value in vars(args).items() if name in TuningSettings.model_fields and value is not None
    }
    try:
        tuning = TuningSettings.model_validate(dict(settings.tuning) | given)
    except ValidationError as error:
        raise BadInput(describe(error)) from None
    settings = settings.model_copy(update={"tuning": tuning})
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


async def _on_files(args: argparse.Namespace, settings: Settings, show: Show) -> None:
    names = list(chosen_criteria(args.criterion, settings.criteria))
    _, labelled = read_labelled(args.items, args.labels, args, settings.criteria, "sampled")
    in_file = list(dict.fromkeys(label.criterion for _, label in labelled))
    if not (names := [name for name in names if name in in_file]):
        raise BadInput(f"the labels are on {quoted(in_file)}; add [criteria.NAME] with its guideline to the settings")
    tuned = read_rubrics(args.rubrics) if args.rubrics else {}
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
            if args.fresh:
                cache.empty()
            at_once = max((models.role(table).settings.concurrency for table in tables), default=1)
            budget = Budget(lambda: at_once, settings.tuning.max_calls, settings.tuning.max_cost)
            tuning_models = TuningModels(models, cache, budget, background=False)
            for name, benchmark in benchmarks.items():
                show(await tune(rubrics[name], benchmark, tuning_models, settings.tuning, args.vanilla), None)


async def _live(args: argparse.Namespace, settings: Settings, show: Show) -> None:
    from workers.tuning.benchmark import live_benchmarks
    from workers.tuning.live import live_tuning_models, record
    from workers.tuning.pace import Pace

    by = person(args)
    async with connect(settings, _tables(settings)) as process:
        store, pace = await open_rubrics(process, to_judge=True), Pace(process.runtime, process.kafka, settings)
        rubrics = chosen_criteria(args.criterion, store.history.live)
        benchmarks = await live_benchmarks(process.scorecard, rubrics, settings.tuning)
        _require_enough(benchmarks, settings)
        async with live_tuning_models(
            settings, store, process.reviews.view, process.models, pace, fresh=args.fresh
        ) as tuning_models:
            for name, benchmark in benchmarks.items():
                tuned = await tune(rubrics[name], benchmark, tuning_models, settings.tuning, args.vanilla)
                show(tuned, None if args.dry_run or not tuned.steps else await record(store, tuned, by))
