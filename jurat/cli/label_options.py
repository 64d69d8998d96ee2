"""The options of every command that reads a file of labels."""

import argparse

from jurat.cli.column_option import add_column_option
from jurat.files.labels import MarkFile
from jurat.files.marks import Vocabulary
from schemas.labels import Label


def add_label_options(parser: argparse.ArgumentParser) -> None:
    add_column_option(parser)
    parser.add_argument("--criterion", metavar="NAME", help="the criterion of rows that name none")
    parser.add_argument(
        "--draft",
        choices=("first", "last"),
        help="which draft of a revised text the raters read, for rows with no text and no attempt",
    )
    parser.add_argument(
        "--raters",
        metavar="A,B,C",
        type=lambda names: [name.strip() for name in names.split(",") if name.strip()],
        default=[],
        help="the columns that hold raters' labels, on a sheet with one for each (default: found by their cells)",
    )


def label_file(path: str, args: argparse.Namespace, criteria: list[str], vocabulary: Vocabulary) -> MarkFile[Label]:
    """`criteria` are those in the settings. If there is only one, it is that of a sheet that names none."""
    columns = {field: header for field, header in args.columns.items() if field not in _VERDICTS_ONLY}
    return MarkFile(
        Label,
        path,
        columns,
        criterion=args.criterion,
        otherwise=criteria[0] if len(criteria) == 1 else None,
        wide=args.raters,
        vocabulary=vocabulary,
    )


_VERDICTS_ONLY = ("judge", "reason", "confidence", "rubric_version")
