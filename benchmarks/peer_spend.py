"""Runs in the peers' environment: judges a file with one library, and prints each text's verdicts as a JSON line."""

import asyncio
import json
import os
import sys
from pathlib import Path

import peer_judges


async def main(peer, url, rows_file, criteria):
    """A criterion that needs no context is not given it, as in Jurat with `sees = []`."""
    criteria = json.loads(criteria)
    rows = map(json.loads, Path(rows_file).read_text().splitlines())

    async def work():
        judges = {name: getattr(peer_judges, peer)(url, name, each["guideline"]) for name, each in criteria.items()}
        for row in rows:
            context = json.dumps(row["context"], separators=(",", ":"), ensure_ascii=False)
            passes = {
                name: await judge(row["text"], context if criteria[name]["sees"] else "-")
                for name, judge in judges.items()
            }
            print(json.dumps({"id": row["id"], "passes": passes}), flush=True)

    await asyncio.gather(*(work() for _ in range(8)))
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
