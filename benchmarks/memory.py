"""Each role's memory while a million explanations wait and are then worked through. One criterion, short texts."""

import argparse
import asyncio
import itertools

import psutil

from benchmarks.rig import CRITERIA, decided, own_broker, print_table, usual_site
from benchmarks.standin import standin

PROCESSES = ("intake", "judge", "ledger", "monitor")


async def main(count):
    rows = ({"id": f"e{number}", "text": f"Text {number}.", "context": {"n": number}} for number in range(count))
    async with own_broker() as broker, standin() as model, usual_site(broker, model, concurrency=512) as site:
        site.configure(criteria=dict.fromkeys(list(CRITERIA)[1:]))
        while batch := list(itertools.islice(rows, 20_000)):
            await site.publish("explanations", *batch)
        processes = [psutil.Process((await site.start(role)).process.pid) for role in PROCESSES]
        table = []
        for share in (0.01, 0.1, 0.25, 0.5, 0.75, 1):
            most = [0] * len(processes)
            while await decided(site) < share * count:
                most = [max(seen, each.memory_info().rss) for seen, each in zip(most, processes, strict=True)]
                await asyncio.sleep(0.5)
            table.append((f"{int(share * count):,}", *(f"{each / 1e6:.0f} MB" for each in most)))
    print_table(("Most memory on the way to", *PROCESSES), table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--explanations", type=int, default=1_000_000)
    asyncio.run(main(parser.parse_args().explanations))
