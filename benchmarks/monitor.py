"""The monitor's speed on a real broker: reading, restarting, and answering with much stored.

python -m benchmarks.monitor [RECORDS]

It stores that many outside verdicts, as many decisions, and the labels of ten review rounds.
"""

import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import islice
from uuid import NAMESPACE_OID, uuid5

import orjson
import uvloop

from benchmarks.rig import own_broker
from tests.support.panels import decision, panel, verdict
from tests.support.site import SHARED, Site
from workers.review.rounds import start_round

_OUTCOMES = ["served"] * 16 + ["revised"] * 3 + ["dropped"]
_CONTEXT = {"title": "A title", "genres": ["Drama", "Mystery"], "synopsis": "Some words about the plot. " * 15}


def item_id(number):
    """Random ids are the hard case for an index."""
    return str(uuid5(NAMESPACE_OID, str(number)))


async def publish(site, topic, records):
    records = iter(records)
    while batch := [orjson.dumps(record) for record in islice(records, 5000)]:
        await site.publish(topic, *batch)


@contextmanager
def timed(what, count=None):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    result = f"{count / cpu:,.0f} a CPU-second, {count / wall:,.0f} a second" if count else f"{wall * 1000:,.1f} ms"
    print(f"| {what} | {result} |", flush=True)


async def measure(site, records):
    said = (verdict(item_id(n // 3), "pass", criterion=f"c{n % 3}", reason="It is supported.") for n in range(records))
    await publish(site, "verdicts", said)
    async with site.runtime() as process:
        with timed(f"Reading {records:,} outside verdicts", records):
            await process.traffic.ready()
    await publish(
        site, "decisions", (decision(item_id(n), _OUTCOMES[n % 20], context=_CONTEXT) for n in range(records))
    )
    async with site.runtime() as process:
        with timed(f"Reading {records:,} decisions", records):
            await process.traffic.ready()
    labels, _ = panel(map(item_id, range(3000)))
    await publish(site, "labels", (label | {"round": f"week-{n // 900}"} for n, label in enumerate(labels)))
    async with site.runtime() as process:
        live = process.scorecard
        with timed(f"The first report on {len(labels):,} labels"):
            await live.report()
        with timed("The report again, as the dashboard asks for it"):
            await live.report()
        with timed("A decision by its id"):
            assert live.traffic.view.decision(item_id(records // 2))
        with timed("Drawing a review round"):
            await start_round(process.scorecard, process.runtime.now)
    with timed("Restart: a new process opens the views and prints the live report"):
        assert (await site.run("report", "--json")).json["outcomes"]["total"] == records
    if (data := SHARED / "data" / "d2t-spans").is_dir():
        with timed("`jurat report` on d2t-spans"):
            done = await site.run(
                "report", "--labels", data / "labels.jsonl.gz", "--judgments", data / "judgments.jsonl.gz"
            )
            assert done.code == 0, done.err


async def main(records=1_000_000):
    async with own_broker() as broker:
        with tempfile.TemporaryDirectory() as folder:
            print("| Measure | Result |\n| --- | --- |")
            async with Site(folder, broker.bootstrap) as site:
                await measure(site, records)


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
