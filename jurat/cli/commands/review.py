"""jurat review start|list|export|import|close"""

import argparse
import sys

from jurat.cli.column_option import add_column_option
from jurat.cli.connect import connect
from jurat.cli.output import print_json, print_table, printable
from jurat.cli.process import Process
from jurat.cli.tuning.names import COMMAND_LINE
from jurat.cli.versions import open_rubrics
from jurat.console.sheets import HEADER, read_sheet, sheet_rows
from jurat.files import write_rows
from schemas.errors import BadInput
from schemas.settings import load_settings
from workers.review.imports import import_labels
from workers.review.review_queue import Progress, ReviewQueue
from workers.review.rounds import start_round


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    start = actions.add_parser("start", help="draw a round from the decisions since the last one")
    start.add_argument("--size", type=int, metavar="N", help="how many drafts (default: review.size)")
    start.add_argument("--raters", type=int, metavar="N", help="how many people label each (default: review.raters)")
    start.add_argument("--seed", type=int, metavar="N", help="the same decisions and seed give the same round")
    listing = actions.add_parser("list", help="show the rounds and how far they have got")
    for action in (start, listing):
        action.add_argument("--json", action="store_true", help="print JSON")
    export = actions.add_parser("export", help="write a round as a blind CSV sheet")
    export.add_argument("round", nargs="?", metavar="ROUND", help="(default: the latest sample)")
    export.add_argument("-o", "--output", default="-", metavar="FILE", help="(default: standard output)")
    back = actions.add_parser("import", help="publish the labels in a sheet that was filled in")
    back.add_argument("file", metavar="FILE", help="a sheet from `review export`")
    back.add_argument("--rater", metavar="NAME", help="for rows whose rater column is empty")
    add_column_option(back)
    close = actions.add_parser("close", help="hand out no more of a round")
    close.add_argument("round", metavar="ROUND", help="as `review list` names it")


async def run(args: argparse.Namespace) -> int:
    async with connect(load_settings(args.config)) as process:
        actions = {"start": _start, "list": _list, "export": _export, "import": _import, "close": _close}
        await open_rubrics(process)
        await actions[args.action](process, await process.review_queue.refresh(), args)
    return 0


async def _start(process: Process, queue: ReviewQueue, args: argparse.Namespace) -> None:
    round = await start_round(process.scorecard, process.runtime.now, args.size, args.raters, args.seed, COMMAND_LINE)
    if args.json:
        print_json(round)
    else:
        print(f"{round.id}: {len(round.items):,} drafts, each for {round.raters} to label")


async def _list(process: Process, queue: ReviewQueue, args: argparse.Namespace) -> None:
    rounds = queue.progress()[::-1]
    if args.json:
        print_json([_summary(each) for each in rounds])
    elif rounds:
        rows = (
            (
                each.round.id,
                f"{each.round.created_at:%Y-%m-%d}",
                each.round.queue.replace("_", " "),
                each.state,
                f"{each.drafts:,}",
                f"{each.answers:,} of {each.wanted:,}",
                ", ".join(each.by_rater),
            )
            for each in rounds
        )
        print_table(("round", "drawn", "queue", "state", "drafts ", "answers ", "raters"), rows)
    else:
        print("No rounds yet; `jurat review start` draws one.", file=sys.stderr)


def _summary(progress: Progress) -> dict[str, object]:
    counts = {
        name: getattr(progress, name) for name in ("state", "drafts", "finished", "answers", "wanted", "by_rater")
    }
    return progress.round.model_dump(include={"id", "queue", "cause", "created_at", "raters", "seed"}) | counts


async def _export(process: Process, queue: ReviewQueue, args: argparse.Namespace) -> None:
    samples = [round.id for round in queue.rounds.values() if round.queue == "sample"]
    if not (args.round or samples):
        raise BadInput("there is no round to export; `jurat review start` draws one")
    round_id = args.round or samples[-1]
    rows = await sheet_rows(queue, round_id, process.rubrics.history.live)
    write_rows(args.output, rows, HEADER, as_csv=True)
    print(f"Wrote {len(rows):,} rows of {printable(round_id)}. Give each rater a copy of their own.", file=sys.stderr)


async def _import(process: Process, queue: ReviewQueue, args: argparse.Namespace) -> None:
    labels = read_sheet(args.file, queue, process.rubrics.history.live, args.rater, args.columns)
    print(printable((await import_labels(process.scorecard, labels)).summary()))


async def _close(process: Process, queue: ReviewQueue, args: argparse.Namespace) -> None:
    await queue.close(args.round, COMMAND_LINE)
    print(f"Closed {printable(args.round)}. Its labels still count.")
