"""Time that Jurat adds to the model's own, from publishing an explanation to reading its decision."""

import argparse
import asyncio
import json
import time

import numpy as np
import uvloop

from benchmarks.rig import explanations, own_broker, print_table, until_decided, usual_site
from benchmarks.standin import standin
from schemas.topics import Topic

MODEL_SECONDS = 0.2


async def added_milliseconds(site, name, per_second, seconds):
    kafka, sent, added = await site.kafka(), {}, []
    rows = [(row["id"].encode(), json.dumps(row).encode()) for row in explanations(per_second * seconds, name)]

    async def publish():
        start = time.perf_counter()
        for number, (id, value) in enumerate(rows):
            await asyncio.sleep(start + number / per_second - time.perf_counter())
            sent[id] = time.perf_counter()
            await kafka.producer.send(kafka.name(Topic.EXPLANATIONS), value)

    async with kafka.consumer() as consumer, asyncio.TaskGroup() as tasks:
        consumer.assign(kafka.partitions[Topic.DECISIONS])
        await consumer.seek_to_end()
        tasks.create_task(publish())
        while len(added) < len(rows):
            for entries in (await consumer.getmany(timeout_ms=1000)).values():
                added += [time.perf_counter() - sent[each.key] - MODEL_SECONDS for each in entries]
    return 1000 * np.array(added)


async def main(seconds, roles):
    rows = []
    async with (
        own_broker() as broker,
        standin(latency=(MODEL_SECONDS,) * 2) as model,
        usual_site(broker, model, concurrency=256) as site,
    ):
        await site.start(*roles)
        await site.publish("explanations", *explanations(1, "first"))
        await until_decided(site, 1)
        await added_milliseconds(site, "warm", 100, 20)
        for per_second in (10, 100):
            added = await added_milliseconds(site, f"at{per_second}-", per_second, seconds)
            rows.append((per_second, len(added), *(f"{each:.0f} ms" for each in np.percentile(added, (50, 99)))))
    print_table(("Explanations a second", "n", "Added, p50", "Added, p99"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--roles", nargs="*", default=[])
    uvloop.run(main(**vars(parser.parse_args())))
