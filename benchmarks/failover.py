"""How long the gate stalls when one broker of three is killed, or hangs. Each node takes its turn."""

import asyncio
import logging
import signal
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import aiohttp

from benchmarks.brokers import bootstrap_of, kept_brokers
from benchmarks.rig import explanations, print_table, usual_site
from benchmarks.standin import standin

BATCH = 100
"""Enough to reach every partition."""
SETTLE_SECONDS = 12
LONGEST_SECONDS = 300


async def seconds_to_decide(site, name):
    url, batch = f"{site.settings.console.url}/v1/explanations?wait=2", list(explanations(BATCH, name))
    start = time.monotonic()
    async with asyncio.timeout(LONGEST_SECONDS), aiohttp.ClientSession() as http:
        while True:
            async with http.post(url, json=batch) as answer:
                if answer.status == 200:
                    return time.monotonic() - start


async def main():
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        async with (
            kept_brokers(Path(folder), 3) as nodes,
            standin() as model,
            usual_site(SimpleNamespace(bootstrap=bootstrap_of(nodes)), model) as site,
        ):
            await (await site.start()).says("The console is at")
            await seconds_to_decide(site, "warm")
            for fault, how in (("Killed", signal.SIGKILL), ("Hung", signal.SIGSTOP)):
                stalls = []
                for number, node in enumerate(nodes):
                    async with node.away(how):
                        stalls.append(await seconds_to_decide(site, f"{fault}-{number}-"))
                    await asyncio.sleep(SETTLE_SECONDS)
                rows.append((fault, ", ".join(f"{each:.0f}" for each in stalls)))
    print_table(("One broker of three", "Seconds to decide a batch, for each node"), rows)


if __name__ == "__main__":
    asyncio.run(main())
