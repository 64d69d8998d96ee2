"""jurat labels import|export"""

import argparse
import logging
import sys
from collections.abc import Mapping

from jurat.cli.connect import connect
from jurat.cli.label_options import add_label_options, label_file
from jurat.cli.output import printable
from jurat.cli.versions import open_rubrics
from jurat.files import write_rows
from jurat.files.layout import quoted
from jurat.files.marks import Vocabulary
from schemas.errors import BadInput
from schemas.gate import Verdict
from schemas.labels import Label
from schemas.settings import Settings, load_settings
from schemas.settings.gate import Criterion
from workers.review.imports import import_labels

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    importing = actions.add_parser("import", help="publish the labels in a file; a second import changes nothing")
    importing.add_argument("file", metavar="FILE", help="a row for each label, or a column for each rater")
    add_label_options(importing)
    exporting = actions.add_parser("export", help="write the current labels, with their drafts and weights")
    exporting.add_argument(
        "file", metavar="FILE", nargs="?", default="-", help=".jsonl, .json or .csv (default: stdout)"
    )
    exporting.add_argument("--criterion", metavar="NAME", help="only this criterion")
    exporting.add_argument("--round", metavar="ID", help="only this review round")
    exporting.add_argument("--judgments", metavar="FILE", help="also write the verdicts on the labelled drafts")


async def run(args: argparse.Namespace) -> int:
    settings = load_settings(args.config)
    await (_import if args.action == "import" else _export)(args, settings)
    return 0


async def _import(args: argparse.Namespace, settings: Settings) -> None:
    async with connect(settings) as process:
        criteria = (await open_rubrics(process)).history.live
        # The whole file is read first, so that a bad row publishes nothing.
        labels, told = _read(args, criteria), {name: each.guideline_version for name, each in criteria.items()}
        imported = await import_labels(process.scorecard, labels, args.draft, guideline_versions=told)
    print(printable(imported.summary()), file=sys.stderr)


def _read(args: argparse.Namespace, criteria: Mapping[str, Criterion]) -> list[Label]:
    vocabulary = Vocabulary(criteria, scales={name: one.labels for name, one in criteria.items()})
    in_file = label_file(args.file, args, list(criteria), vocabulary)
    if not (labels := list(in_file)):
        raise BadInput(f"{args.file} holds no labels")
    if unknown := [name for name in vocabulary.marks if criteria and name not in criteria]:
        log.warning("%s: there is no criterion %s", args.file, quoted(unknown))
    return labels


async def _export(args: argparse.Namespace, settings: Settings) -> None:
    async with connect(settings) as process:
        live = process.scorecard
        resolved = await live.use(lambda joined: joined.scorecard.resolved())
    chosen = [
        (label, draft)
        for label, draft, _ in resolved
        if args.criterion in (None, label.criterion) and args.round in (None, label.round)
    ]
    count = write_rows(args.file, (label for label, _ in chosen), _header(Label))
    print(f"Exported {count:,} labels", file=sys.stderr)
    if args.judgments:
        verdicts = dict.fromkeys(
            verdict.model_copy(update={"attempt": draft.attempt, "fingerprint": draft.fingerprint})
            for label, draft in chosen
            for verdict in draft.verdicts.get(label.criterion, {}).values()
        )
        print(f"Exported {write_rows(args.judgments, verdicts, _header(Verdict)):,} verdicts", file=sys.stderr)


def _header(kind: type[Label] | type[Verdict]) -> list[str]:
    return [name for name in kind.model_fields if name != "format_version"]
