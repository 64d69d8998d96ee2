"""jurat erase ID…"""

import argparse

from jurat.cli.connect import connect
from jurat.cli.output import print_json
from schemas.errors import BadInput
from schemas.settings import load_settings
from workers.archive.erase import erase, erase_from_disk


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="+", metavar="ID", help="ids of explanations, benchmark items or pairs")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.epilog = (
        "This cannot be undone, and the id is ignored from then on. Workers may keep running. If it is interrupted, "
        "run it again."
    )


async def run(args: argparse.Namespace) -> int:
    settings = load_settings(args.config)
    if not all(args.ids):
        raise BadInput("an id is empty")
    async with connect(settings) as process:
        ids, found = await erase(process.kafka, set(args.ids))
        on_disk = (name for name in ("reviews", "traffic", "votes") if any(process.views_dir.glob(f"{name}.v*.sqlite")))
        await erase_from_disk(settings, [getattr(process, name) for name in on_disk], ids)
    if args.json:
        print_json({"records": found})
        return 0
    counts = ", ".join(f"{count:,} on {topic}" for topic, count in found.items() if count)
    print(f"Erased records: {counts}." if counts else "No record on the topics that never expire had that id.")
    print(
        f"Copies on the other topics expire within {settings.kafka.retention_days + 8:g} days of their submission. "
        "Earlier backups and exports are not changed."
    )
    return 0
