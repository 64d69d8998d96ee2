"""jurat report: the scorecard, live or from files."""

import gc
import sys
from collections.abc import Awaitable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter
from pydantic import ValidationError

from jurat.cli.logs import configure_logs
from jurat.cli.options import (
    Config,
    about,
    command,
    flag,
    option_group,
    text,
    whole,
)
from jurat.cli.output import print_json
from jurat.cli.overrides import overridden
from jurat.cli.reporting.inputs import FileOptions, Files
from jurat.files.benchmark import read_rubrics
from monitoring.scorecard.report import Options, report
from monitoring.scorecard.report_types import Report
from monitoring.statistics.agreement import Level
from schemas.errors import BadInput, describe
from schemas.record import Mark
from schemas.settings import Settings, load_settings
from schemas.settings.gate import CriterionSettings

app = command(
    "report",
    "With no file, reports on the running installation. Files are JSON Lines, JSON, CSV or .xlsx.",
)


_TRIAL = Parameter(group="Trying judges on --items")


@option_group
class ReportOptions(FileOptions):
    json: Annotated[bool, flag("print every figure as JSON")] = False
    html: Annotated[Path | None, about("FILE", "also write one self-contained page")] = None
    last: Annotated[int | None, whole("only each criterion's latest N labelled drafts (a file's last)")] = None
    rule: Annotated[Literal["fair", "band"] | None, flag("the drift rule (default: monitor.rule)")] = None
    scale: Annotated[Level, flag("what integer labels are")] = "ordinal"
    config: Config = None
    judge: Annotated[
        tuple[str, ...],
        _TRIAL,
        about(
            "JUDGE",
            "a table of [models], `checker`, or MODEL[@URL[#KEY_VARIABLE]]; repeatable. "
            "KEY_VARIABLE names the environment variable that holds that server's key",
        ),
    ] = ()
    samples: Annotated[int | None, _TRIAL, whole("answers to each question (default: monitor.samples)", "K")] = None
    temperature: Annotated[float | None, _TRIAL, about("T", "of those answers (default: monitor.temperature)")] = None
    rubrics: Annotated[
        str | None, _TRIAL, about("FILE", "from `rubric export` or `tune --json` (default: the live ones)")
    ] = None
    guideline: Annotated[str | None, _TRIAL, text("the criterion's guideline, if no settings give it")] = None


@app.default
def run(*, options: ReportOptions = ReportOptions()) -> int | Awaitable[int]:
    _check(options)
    settings = overridden(
        load_settings(options.config),
        "monitor",
        rule=options.rule,
        samples=options.samples,
        temperature=options.temperature,
    )
    configure_logs(settings)
    choices: dict[str, Any] = {"level": options.scale, "pass_mark": options.pass_mark, "last": options.last}
    if not (options.labels or options.items):
        return _live(options, settings, choices)
    # Nothing that is read here is garbage, and looking for some would take a third of the time.
    gc.disable()
    files = Files(options, settings)
    if options.judge:
        gc.enable()
        return _trial(options, settings, files, replace(files.options, **choices))
    return _show(options, report(files.scorecard, files.tallies, replace(files.options, **choices)))


def _check(options: ReportOptions) -> None:
    if (options.judgments or options.decisions) and not (options.labels or options.items):
        raise BadInput("verdicts are scored against people's labels: add --labels FILE")
    if options.judge and not options.items:
        raise BadInput("--judge needs the texts: add --items FILE")
    if not options.judge and any(
        option is not None for option in (options.samples, options.temperature, options.rubrics, options.guideline)
    ):
        raise BadInput("--samples, --temperature, --rubrics and --guideline go with --judge")
    if options.last is not None and options.last < 1:
        raise BadInput("--last must be at least 1")
    if options.html and (options.html.is_dir() or not options.html.parent.is_dir()):
        raise BadInput(f"{options.html}: not a file in a folder that exists")
    inputs = filter(None, (options.labels, options.items, options.decisions, options.config, *options.judgments))
    if options.html and options.html.resolve() in {Path(each).resolve() for each in inputs}:
        raise BadInput(f"{options.html} is an input, and the page would overwrite it")


async def _live(options: ReportOptions, settings: Settings, choices: dict[str, Any]) -> int:
    from jurat.cli.connect import connect
    from jurat.cli.versions import open_rubrics

    async with connect(settings) as process:
        await open_rubrics(process)
        figures = await process.scorecard.report(**choices)
    return _show(options, figures)


async def _trial(options: ReportOptions, settings: Settings, files: Files, choices: Options) -> int:
    from jurat.cli.reporting.trial import live_words, try_judges

    if options.guideline is not None:
        name, *others = files.scorecard.labelled_criteria()
        if others or not options.guideline.strip():
            raise BadInput("--guideline takes the text of one criterion; describe several in jurat.toml")
        described = settings.criteria.get(name) or _criterion(options.guideline, options.pass_mark, files.marks[name])
        criteria = {name: described.model_copy(update={"guideline": options.guideline})}
        settings = settings.model_copy(update={"criteria": criteria})
    tuned = (
        read_rubrics(options.rubrics) if options.rubrics else {} if options.guideline else await live_words(settings)
    )
    missing = await try_judges(settings, tuned, files.scorecard, options.judge)
    _show(options, report(files.scorecard, files.tallies, choices))
    return 1 if missing else 0


def _criterion(guideline: str, pass_mark: int | None, marks: set[Mark]) -> CriterionSettings:
    """With no table in the settings, a scale runs from the lowest label given to the highest."""
    points = [mark for mark in marks if isinstance(mark, int)]
    if not points:
        return CriterionSettings(guideline=guideline)
    if pass_mark is None:
        raise BadInput("the labels are numbers: say which is the lowest that passes, as in --pass-mark 1")
    scale = (min(*points, pass_mark - 1), max(*points, pass_mark))
    try:
        return CriterionSettings(guideline=guideline, scale=scale, pass_mark=pass_mark)
    except ValidationError as error:
        raise BadInput(describe(error)) from None


def _show(options: ReportOptions, figures: Report) -> int:
    if options.json:
        print_json(figures)
    else:
        from jurat.cli.reporting.table import print_report

        print_report(figures)
    if options.html:
        from jurat.report.page import render_page

        options.html.write_text(render_page(figures), encoding="utf-8")
        print(f"Wrote {options.html}", file=sys.stderr)
    return 0
