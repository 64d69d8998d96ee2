"""Seconds for each command of the rubric lifecycle, from its start to its exit, on a small and a large benchmark.

    python -m benchmarks.lifecycle [ITEMS…]

Each item has three simulated labels. The model is scripted and answers at once, in this process.
"""

import asyncio
import sys
import tempfile
import time

from benchmarks.rig import own_broker, print_table
from tests.support import blind_spots
from tests.support.blind_spots import CRITERION
from tests.support.scripted import ScriptedModel
from tests.support.site import Site

FILES = "--items items.jsonl --labels labels.jsonl"
COMMANDS = {
    "benchmark import": f"benchmark import {FILES}",
    "benchmark show, building the view": "benchmark show",
    "benchmark export": "benchmark export out.csv",
    "tune on files, 1,000 calls at most": f"tune {FILES} --max-calls 1000",
    "rubric propose": f"rubric propose {CRITERION} --rule Careful.",
    "rubric approve": f"rubric approve {CRITERION} --by editor-1",
    "rubric rollback": f"rubric rollback {CRITERION}",
    "erase": "erase item-1",
    "backup": "backup backup.jsonl.gz",
    "restore": "restore backup.jsonl.gz",
}


async def timings(broker, model, count):
    items, labels = blind_spots.labelled(count)
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        async with Site(folder, broker.bootstrap, model.url) as site:
            site.write("items.jsonl", items)
            site.write("labels.jsonl", [label | {"rater": f"rater-{n}"} for label in labels for n in (1, 2, 3)])
            await site.kafka()
            for name, command in COMMANDS.items():
                if name == "restore":
                    site.configure(kafka={"prefix": f"{site.prefix}-restored"})
                start = time.perf_counter()
                finished = await site.run(*command.split())
                assert finished.code == 0, finished.err
                seconds.append(f"{time.perf_counter() - start:.1f}")
    return seconds


async def main():
    counts = [int(count) for count in sys.argv[1:]] or [900, 30_000]
    async with own_broker() as broker, ScriptedModel(blind_spots.script).serving() as model:
        columns = [await timings(broker, model, count) for count in counts]
    print_table(["Seconds", *(f"{count:,} items" for count in counts)], zip(COMMANDS, *columns, strict=True))


if __name__ == "__main__":
    asyncio.run(main())
