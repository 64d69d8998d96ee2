"""jurat report: the scorecard, live or from files."""

import argparse
import gc
import sys
from collections.abc import Awaitable
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from jurat.cli.column_option import add_column_option
from jurat.cli.label_options import add_label_options
from jurat.cli.logs import configure_logs
from jurat.cli.output import print_json
from jurat.cli.reporting.inputs import Files
from jurat.files.benchmark import read_rubrics
from monitoring.scorecard.report import Options, report
from monitoring.scorecard.report_types import Report
from monitoring.statistics.agreement import Level
from schemas.errors import BadInput, describe
from schemas.record import Mark
from schemas.settings import Settings, load_settings
from schemas.settings.gate import CriterionSettings
from schemas.settings.monitor import MonitorSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no file, reports on the running installation. Files are JSON Lines, JSON, CSV or .xlsx."
    parser.add_argument("--labels", metavar="FILE", help="people's labels: a row for each, or a column for each rater")
    parser.add_argument("--judgments", metavar="FILE", action="append", default=[], help="judges' verdicts; repeatable")
    parser.add_argument(
        "--decisions", metavar="FILE", help="the output of `jurat judge`, for its verdicts and outcomes"
    )
    parser.add_argument("--items", metavar="FILE", help="the texts; with no --labels, this sheet holds the labels too")
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")
    parser.add_argument("--html", metavar="FILE", type=Path, help="also write one self-contained page")
    parser.add_argument(
        "--last", metavar="N", type=int, help="only each criterion's latest N labelled drafts (a file's last)"
    )
    parser.add_argument("--rule", choices=("fair", "band"), help="the drift rule (default: monitor.rule)")
    parser.add_argument("--scale", choices=get_args(Level), default="ordinal", help="what integer labels are")
    parser.add_argument("--pass-mark", metavar="N", type=int, help="the lowest integer label that passes")
    add_label_options(parser)
    add_column_option(parser, "--judgment-column", "judgment_columns", " of --judgments")
    add_column_option(parser, "--item-column", "item_columns", " of --items")
    trial = parser.add_argument_group("trying judge models on --items")
    judges = "repeatable; KEY_VARIABLE names the environment variable that holds that server's key"
    trial.add_argument("--judge", metavar="MODEL[@URL[#KEY_VARIABLE]]", action="append", default=[], help=judges)
    trial.add_argument("--samples", metavar="K", type=int, help="answers to each question (default: monitor.samples)")
    trial.add_argument("--temperature", type=float, help="of those answers (default: monitor.temperature)")
    trial.add_argument(
        "--rubrics", metavar="FILE", help="from `rubric export` or `tune --json` (default: the live ones)"
    )
    trial.add_argument("--guideline", metavar="TEXT", help="the criterion's guideline, if no settings give it")


def run(args: argparse.Namespace) -> int | Awaitable[int]:
    _check(args)
    settings = _overridden(load_settings(args.config), args)
    configure_logs(settings)
    choices = {"level": args.scale, "pass_mark": args.pass_mark, "last": args.last}
    if not (args.labels or args.items):
        return _live(args, settings, choices)
    # Nothing that is read here is garbage, and looking for some would take a third of the time.
    gc.disable()
    files = Files(args, settings)
    if args.judge:
        gc.enable()
        return _trial(args, settings, files, Options(order="rows", **choices))
    return _show(args, report(files.scorecard, files.tallies, Options(order="rows", **choices)))


def _check(args: argparse.Namespace) -> None:
    if (args.judgments or args.decisions) and not (args.labels or args.items):
        raise BadInput("verdicts are scored against people's labels: add --labels FILE")
    if args.judge and not args.items:
        raise BadInput("--judge needs the texts: add --items FILE")
    if not args.judge and any(
        option is not None for option in (args.samples, args.temperature, args.rubrics, args.guideline)
    ):
        raise BadInput("--samples, --temperature, --rubrics and --guideline go with --judge")
    if args.last is not None and args.last < 1:
        raise BadInput("--last must be at least 1")
    if args.html and (args.html.is_dir() or not args.html.parent.is_dir()):
        raise BadInput(f"{args.html}: not a file in a folder that exists")
    inputs = filter(None, (args.labels, args.items, args.decisions, args.config, *args.judgments))
    if args.html and args.html.resolve() in {Path(each).resolve() for each in inputs}:
        raise BadInput(f"{args.html} is an input, and the page would overwrite it")


def _overridden(settings: Settings, args: argparse.Namespace) -> Settings:
    given = {name: value for name in ("rule", "samples", "temperature") if (value := getattr(args, name)) is not None}
    try:
        return settings.model_copy(update={"monitor": MonitorSettings.model_validate(dict(settings.monitor) | given)})
    except ValidationError as error:
        raise BadInput(describe(error)) from None


async def _live(args: argparse.Namespace, settings: Settings, choices: dict[str, Any]) -> int:
    from jurat.cli.connect import connect
    from jurat.cli.versions import open_rubrics

    async with connect(settings) as process:
        await open_rubrics(process)
        figures = await process.scorecard.report(**choices)
    return _show(args, figures)


async def _trial(args: argparse.Namespace, settings: Settings, files: Files, options: Options) -> int:
    from jurat.cli.reporting.trial import live_words, try_judges

    if args.guideline is not None:
        name, *others = files.scorecard.labelled_criteria()
        if others or not args.guideline.strip():
            raise BadInput("--guideline takes the text of one criterion; describe several in jurat.toml")
        described = settings.criteria.get(name) or _criterion(args, files.marks[name])
        criteria = {name: described.model_copy(update={"guideline": args.guideline})}
        settings = settings.model_copy(update={"criteria": criteria})
    tuned = read_rubrics(args.rubrics) if args.rubrics else {} if args.guideline else await live_words(settings)
    missing = await try_judges(settings, tuned, files.scorecard, args.judge)
    _show(args, report(files.scorecard, files.tallies, options))
    return 1 if missing else 0


def _criterion(args: argparse.Namespace, marks: set[Mark]) -> CriterionSettings:
    """With no table in the settings, a scale runs from the lowest label given to the highest."""
    points = [mark for mark in marks if isinstance(mark, int)]
    if not points:
        return CriterionSettings(guideline=args.guideline)
    if args.pass_mark is None:
        raise BadInput("the labels are numbers: say which is the lowest that passes, as in --pass-mark 1")
    scale = (min(*points, args.pass_mark - 1), max(*points, args.pass_mark))
    try:
        return CriterionSettings(guideline=args.guideline, scale=scale, pass_mark=args.pass_mark)
    except ValidationError as error:
        raise BadInput(describe(error)) from None


def _show(args: argparse.Namespace, figures: Report) -> int:
    if args.json:
        print_json(figures)
    else:
        from jurat.cli.reporting.table import print_report

        print_report(figures)
    if args.html:
        from jurat.report.page import render_page

        args.html.write_text(render_page(figures), encoding="utf-8")
        print(f"Wrote {args.html}", file=sys.stderr)
    return 0
