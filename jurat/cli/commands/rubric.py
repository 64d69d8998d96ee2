"""jurat rubric list|show|diff|history|export|propose|test|shadow|approve|reject|rollback"""

import argparse
from typing import Any

from jurat.cli.connect import connect
from jurat.cli.tuning import rubric_changes, rubric_reports
from jurat.cli.tuning.names import add_by_option
from jurat.cli.versions import open_rubrics
from schemas.settings import load_settings


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, summary: str, handler: Any, criterion: str | None = None) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.add_argument("criterion", metavar="CRITERION", nargs=criterion)
        added.add_argument("--json", action="store_true", help="print JSON")
        added.set_defaults(handler=handler)
        return added

    def add_version(added: argparse.ArgumentParser, default: str, name: str = "version") -> None:
        added.add_argument(name, metavar=name.upper(), nargs="?", type=version, help=f"default: {default}")

    action("list", "list the versions, and which are live or waiting", rubric_reports.list_versions, "?")
    action("history", "show who did what, when, and on what evidence", rubric_reports.history, "?")
    action("export", "print the live rubrics as JSON", rubric_reports.export, "?")
    add_version(action("show", "print a version, with its evidence", rubric_reports.show), "the live one")
    diff = action("diff", "show what a version changes, with its test and shadow evidence", rubric_reports.diff)
    add_version(diff, "the newest candidate, else the live one")
    add_version(diff, "compare VERSION with its base; else go from VERSION to this", "other")

    propose = action("propose", "make a candidate from the live version", rubric_changes.propose)
    propose.add_argument("--guideline", metavar="TEXT", help="a new guideline; rules and anchors are kept")
    propose.add_argument("--rule", metavar="TEXT", action="append", default=[], help="add a rule")
    propose.add_argument("--drop-rule", metavar="N", type=int, action="append", default=[], help="1 is the first")
    propose.add_argument("--drop-anchor", metavar="N", type=int, action="append", default=[], help="1 is the first")
    propose.add_argument("--from", dest="file", metavar="FILE", help="the output of `tune --json` or `rubric export`")
    propose.add_argument("--model", metavar="NAME", help="another judge model, on the same server")
    propose.add_argument("--judge", metavar="TABLE", help="the model, or the server, of another table of [models]")
    propose.epilog = "With none of these, what the settings say of the criterion is proposed."
    test = action("test", "measure a candidate against the live version on the benchmark", rubric_changes.test)
    shadow = action("shadow", "have a candidate judge live traffic, affecting no decision", rubric_changes.shadow)
    shadow.add_argument("--share", type=float, default=0.1, help="of decisions, from 0 (stop) to 1 (default: 0.1)")
    approve = action("approve", "make a candidate live", rubric_changes.approve, "?")
    approve.add_argument("--all", action="store_true", help="everything that these settings propose")
    approve.add_argument(
        "--replace",
        action="store_true",
        help="with --all: make the settings live, even on another installation's topics",
    )
    approve.add_argument("--by", metavar="NAME", required=True, help="who approves, for the history")
    reject = action("reject", "turn a candidate down", rubric_changes.reject)
    rollback = action("rollback", "make the previous version live again", rubric_changes.rollback)
    add_version(rollback, "the one before the live one; it must have been live")
    for each in (test, shadow, approve, reject):
        add_version(each, "the only candidate")
    for each in (propose, test, shadow, reject, rollback):
        add_by_option(each)
    for each in (propose, approve, reject, rollback):
        each.add_argument("--note", metavar="TEXT", default="", help="why, for the history")


def version(typed: str) -> int:
    return int(typed.lower().removeprefix("v"))


async def run(args: argparse.Namespace) -> int:
    async with connect(load_settings(args.config), any_installation=getattr(args, "replace", False)) as process:
        await args.handler(process, await open_rubrics(process, to_judge=args.action == "test"), args)
    return 0
