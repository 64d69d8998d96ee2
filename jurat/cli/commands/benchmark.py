"""jurat benchmark show|import|export|synthesize"""

import argparse
import logging
import sys
from typing import Any

from jurat.cli.connect import connect
from jurat.cli.label_options import add_label_options
from jurat.cli.output import print_json, print_table, printable
from jurat.cli.tuning.display import say
from jurat.cli.tuning.inputs import read_texts_and_labels
from jurat.cli.tuning.names import add_by_option, chosen_criteria, known_name, person
from jurat.cli.versions import open_rubrics
from jurat.files import write_rows
from jurat.files.benchmark import SOURCES
from jurat.files.layout import quoted
from monitoring.scorecard.benchmark import SPLITS, split_of
from schemas.errors import BadInput
from schemas.labels import Item, Label
from schemas.settings import Settings, load_settings
from schemas.settings.gate import Criterion
from schemas.settings.review import MOST_ITEMS
from workers.review.imports import import_labels
from workers.tuning.benchmark import live_benchmarks, live_labelled
from workers.tuning.pace import Pace

log = logging.getLogger(__name__)

_OF_ITEM = ("item_id", "attempt", "fingerprint", "text", "context", "prompt", "generator", "item_added_at", "source")
_OF_LABEL = ("criterion", "rater", "label", "rationale", "guideline_version", "round", "queue", "weight")


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    show = actions.add_parser("show", aliases=["list", "stats"], help="show size and balance, by criterion and split")
    show.add_argument("--json", action="store_true", help="print JSON")
    show.set_defaults(handler=_show)

    importing = actions.add_parser("import", help="add labelled texts; a second import changes nothing")
    importing.add_argument(
        "file", metavar="FILE", nargs="?", help="the texts, and their labels unless --labels is given"
    )
    importing.add_argument("--items", metavar="FILE", help="another way to name the texts")
    importing.add_argument("--labels", metavar="FILE", help="the labels and rationales")
    importing.add_argument(
        "--source", type=str.lower, choices=SOURCES, help="of the rows that name none (default: sampled)"
    )
    add_label_options(importing)
    importing.set_defaults(handler=_import)

    export = actions.add_parser("export", help="write a row for each label, with its text, source and split")
    export.add_argument("file", metavar="FILE", nargs="?", default="-", help=".jsonl, .json or .csv (default: stdout)")
    export.add_argument("--split", choices=SPLITS, help="only this split")
    export.set_defaults(handler=_export)

    synthesize = actions.add_parser(
        "synthesize", aliases=["synthesise"], help="have a model write borderline cases, and queue them for people"
    )
    synthesize.add_argument("--count", type=int, default=20, metavar="N", help="for each criterion (default: 20)")
    synthesize.add_argument("--raters", type=int, metavar="N", help="for each case (default: review.raters)")
    synthesize.add_argument("--json", action="store_true", help="print the review round as JSON")
    add_by_option(synthesize)
    synthesize.set_defaults(handler=_synthesize)

    for action in (show, export, synthesize):
        action.add_argument("--criterion", metavar="NAME", help="only this criterion")
    for action in (show, export):
        action.add_argument(
            "--current-guideline-only", action="store_true", help="leave out labels given under another guideline"
        )


async def run(args: argparse.Namespace) -> int:
    await args.handler(args, load_settings(args.config))
    return 0


async def _show(args: argparse.Namespace, settings: Settings) -> None:
    tuning = settings.tuning.model_copy(update={"current_guideline_only": True} if args.current_guideline_only else {})
    async with connect(settings) as process:
        rubrics = chosen_criteria(args.criterion, (await open_rubrics(process)).history.live)
        benchmarks = await live_benchmarks(process.scorecard, rubrics, tuning)
    summaries = {name: benchmark.summary(tuning) for name, benchmark in benchmarks.items()}
    if args.json:
        print_json({"criteria": summaries})
        return
    counted = ("items", "fails", "passes", "fails_without_rationale")
    for name, summary in summaries.items():
        parts = summary["splits"] | {"all": summary}
        rows = [(split, *(counts[each] for each in counted)) for split, counts in parts.items()]
        print_table(("split", *(f"{each.replace('_', ' ')} " for each in counted)), rows, name)
        for title, counts in (("Sources", summary["sources"]), ("Left out", summary["left_out"])):
            if counts:
                say(f"{title}: {', '.join(f'{count:,} {what}' for what, count in counts.items())}.")
        say(f"Not ready to tune: {summary['shortfall']}." if summary["shortfall"] else "Ready to tune.", "")


async def _import(args: argparse.Namespace, settings: Settings) -> None:
    if not (path := args.file or args.items) or (args.file and args.items):
        raise BadInput("name one file of texts: jurat benchmark import FILE [--labels FILE]")
    async with connect(settings) as process:
        rubrics = (await open_rubrics(process)).history.live
        items, labels = read_texts_and_labels(path, args.labels, args, rubrics, args.source)
        versions = {name: rubric.guideline_version for name, rubric in rubrics.items()}
        imported = await import_labels(process.scorecard, labels, args.draft, items, versions)
    if unknown := sorted({label.criterion for label in labels} - rubrics.keys()):
        log.warning("there is no criterion %s", quoted(unknown))
    if unexplained := sum(_lacks_rationale(label, rubrics.get(label.criterion)) for label in labels):
        log.warning("%d fails have no rationale: they count for specificity, but not for reasoning", unexplained)
    print(printable(f"Texts: {len(imported.items):,} new. {imported.summary()}"), file=sys.stderr)


def _lacks_rationale(label: Label, criterion: Criterion | None) -> bool:
    fails = not criterion.passes(label.label) if criterion else label.label == "fail"
    return fails and not (label.rationale or "").strip()


async def _export(args: argparse.Namespace, settings: Settings) -> None:
    async with connect(settings) as process:
        rubrics = (await open_rubrics(process)).history.live
        only = known_name(args.criterion, rubrics) if args.criterion else None
        labelled = [each for each in await live_labelled(process.scorecard) if only in (None, each[1].criterion)]
    if args.current_guideline_only:
        versions = {name: rubric.guideline_version for name, rubric in rubrics.items()}
        labelled = [
            (item, each) for item, each in labelled if (each.guideline_version or 1) == versions.get(each.criterion, 1)
        ]
    rows = (_row(item, label, settings) for item, label in labelled if item)
    wanted = (row for row in rows if args.split in (None, row["split"]))
    print(f"Exported {write_rows(args.file, wanted, (*_OF_ITEM, 'split', *_OF_LABEL)):,} labels", file=sys.stderr)


def _row(item: Item, label: Label, settings: Settings) -> dict[str, Any]:
    of_item, of_label = (
        {name: getattr(item, name) for name in _OF_ITEM},
        {name: getattr(label, name) for name in _OF_LABEL},
    )
    return of_item | {"split": split_of(item.text, settings.tuning)} | of_label


async def _synthesize(args: argparse.Namespace, settings: Settings) -> None:
    from workers.tuning.synthesis import synthesise

    raters = settings.review.raters if args.raters is None else args.raters
    async with connect(settings, ["generator"]) as process:
        live = chosen_criteria(args.criterion, (await open_rubrics(process)).history.live)
        if not 1 <= args.count * len(live) <= MOST_ITEMS or not 1 <= raters <= 100:
            raise BadInput(f"a round has from 1 to {MOST_ITEMS:,} cases, and from 1 to 100 raters")
        model, pace = process.models.role("generator"), Pace(process.runtime, process.kafka, settings)
        round = await synthesise(process.scorecard, model, pace, list(live.values()), args.count, raters, person(args))
    if args.json:
        print_json(round)
    else:
        say(f"{round.id} is open for review, with {len(round.items):,} cases for people to label.")
