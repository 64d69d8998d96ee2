"""The report on a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from jurat.cli.output import printable
from jurat.report import wording
from monitoring.scorecard.report_types import CriterionReport, Order, Report

_COLOURS = {"as_good": "green", "worse": "red", "guideline_needs_work": "magenta", "too_few_labels": "yellow"}
_KEY = (
    "Brackets hold 95% intervals; – is undefined. --json and --html have every figure.\n"
    "The drift alarm reads the labels in order, and needs more evidence than the conclusion does. "
    "The published band is the raters' mean less two standard deviations, which even a sound judge often misses."
)
_IN_TABLE = ("specificity", "recall", "cohen_kappa", "mae", "reasoning_agreement", "ece", "brier")


def print_report(report: Report) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 240
    if report.unmatched_labels.summary:
        console.print(f"{printable(report.unmatched_labels.summary)}\n")
    elif not report.criteria:
        console.print("No labels yet. `jurat review start` draws a round, and `jurat labels import` reads a file.")
    for sentence in wording.unmeasured(report):
        console.print(f"{printable(sentence)}\n", style="bold yellow")
    for name, criterion in report.criteria.items():
        _criterion(console, name, criterion, report.order)
    _gate(console, report)
    if report.criteria:
        console.print(_KEY, style="dim")


def _criterion(console: Console, name: str, criterion: CriterionReport, order: Order) -> None:
    humans = criterion.humans
    console.print(f"Criterion: {printable(name)}", style="bold")
    console.print(wording.sample(criterion))
    agreement = [f"{title} {wording.figure(getattr(humans, key))}" for key, title in wording.AGREEMENT.items()]
    console.print(f"Raters with each other: {', '.join(agreement)} (n={humans.alpha.n:,})")
    if not criterion.judges:
        console.print("No verdict is on a labelled draft.\n")
        return
    metrics = {key: title for key, title in wording.defined(criterion).items() if key in _IN_TABLE}
    gap = " " if console.width > 40 + 21 * len(metrics) else "\n"
    table = _table("Judge", "n", *metrics.values())
    for judge, found in wording.ranked(criterion):
        table.add_row(
            printable(judge) + wording.version(found),
            f"{found.items:,}",
            *(wording.figure(getattr(found, key)).replace(" ", gap, 1) for key in metrics),
        )
    console.print(table)
    for judge, found in wording.ranked(criterion):
        named = (f"{printable(judge)}{' (retired)' * found.retired}: ", _COLOURS[found.conclusion])
        console.print(Text.assemble(named, f"{found.summary} Drift alarm: {wording.drift(found, order)}."))
    if choice := wording.choice(criterion):
        console.print(printable(choice), style="bold")
    console.print()


def _gate(console: Console, report: Report) -> None:
    served, outcomes, rates = report.bad_served, report.outcomes, report.pass_rate_by_attempt
    if served.overall.n:
        found = f"{wording.percent(served.overall)} (n={served.overall.n:,})"
        console.print(f"Served explanations that people would fail: {found}\n", style="bold")
    elif any(share.n for share in served.by_judge.values()):
        table = _table("If this judge were the gate", "n", "Served, but people would fail it")
        for judge, share in served.by_judge.items():
            table.add_row(printable(judge), f"{share.n:,}", wording.percent(share))
        console.print(table)
    if outcomes.total:
        console.print(
            "Decisions: {total:,}; {served:,} served, {revised:,} revised, {dropped:,} dropped.".format(
                **dict(outcomes)
            )
        )
        revisions = range(1, max(map(len, rates.values())))
        table = _table("Generator", "n", "Passed at first", *(f"By revision {n}" for n in revisions))
        for generator, own in rates.items():
            table.add_row(printable(generator), f"{own[0].n:,}", *map(wording.percent, own))
        console.print(table)


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for header in headers:
        table.add_column(header, justify="right" if header == "n" else "left", overflow="fold")
    return table
