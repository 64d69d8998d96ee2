"""jurat backup FILE"""

import argparse
from pathlib import Path

from jurat.cli.connect import connect
from jurat.cli.output import print_json, print_table
from schemas.errors import BadInput
from schemas.settings import load_settings
from schemas.topics import PERMANENT
from workers.archive.backup import save


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="JSON Lines; gzipped if the name ends in .gz")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.epilog = "Saves labels, items, rounds, drift, rubrics, tokens' hashes and votes. Workers may keep running."


async def run(args: argparse.Namespace) -> int:
    if str(args.file) == "-":
        raise BadInput("a backup goes to a file, not to standard output")
    async with connect(load_settings(args.config)) as process:
        counts = await save(process.kafka, args.file)
    saved = {topic: counts[topic] for topic in sorted(PERMANENT)}
    if args.json:
        print_json({"records": saved})
    else:
        print_table(("topic", "records saved "), saved.items())
    return 0
