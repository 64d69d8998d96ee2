"""jurat restore FILE"""

import argparse
from pathlib import Path

from jurat.cli.connect import connect
from jurat.cli.output import print_json, print_table
from jurat.cli.tuning.names import add_by_option, person
from schemas.settings import load_settings
from workers.archive.backup import load
from workers.archive.restore import restore


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="from `jurat backup`, under any prefix or broker")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_by_option(parser)
    parser.epilog = (
        "The topics may hold tokens and what `jurat run` writes at start-up; other records that the backup lacks "
        "are refused. If it is interrupted, run it again."
    )


async def run(args: argparse.Namespace) -> int:
    settings, backup = load_settings(args.config), load(args.file)
    async with connect(settings, any_installation=True) as process:
        restored = dict(sorted((await restore(process.kafka, process.rubrics, backup, person(args))).items()))
    if args.json:
        print_json({"records": restored})
    else:
        print_table(("topic", "records restored "), restored.items())
    return 0
