"""Start-up, and each way of using the gate at a usual size and at ten times that."""

import asyncio
import json
import statistics
import time

import aiohttp

from benchmarks.rig import decided, explanations, own_broker, print_table, usual_site
from benchmarks.standin import standin
from tests.support.site import SHARED, eventually

SIZES = (1000, 10_000)


async def seconds(work):
    start = time.perf_counter()
    result = await work
    assert getattr(result, "code", 0) == 0, result.err
    return time.perf_counter() - start


async def start_up(model):
    async with usual_site(None, model) as site:
        rows = [("`jurat --help`", statistics.median([await seconds(site.run("--help")) for _ in range(5)]))]
        if (data := SHARED / "data" / "d2t-spans").is_dir():
            report = site.run(
                "report", "--labels", data / "labels.jsonl.gz", "--judgments", data / "judgments.jsonl.gz"
            )
            rows.append(("`jurat report` on d2t-spans (68,299 rows)", await seconds(report)))

        async def first_decision(name):
            running = await site.start()
            result = await site.run("submit", site.write("one.jsonl", explanations(1, name)), "--wait")
            took = time.perf_counter() - start
            assert result.code == 0, result.err
            await running.stop()
            return took

        for name in ("a new folder", "its second start"):
            start = time.perf_counter()
            rows.append(
                (f"`jurat run` with the embedded broker, to the first decision: {name}", await first_decision(name))
            )
    print_table(("Start-up", "Seconds"), ((name, f"{took:.2f}") for name, took in rows))


async def ways_in(model):
    async with (
        own_broker() as broker,
        usual_site(broker, model, concurrency=256) as site,
        aiohttp.ClientSession() as http,
    ):
        await (await site.start()).says("The console is at")

        async def topic(rows):
            wanted = await decided(site) + len(rows)
            await site.publish("explanations", *rows)

            async def done():
                return await decided(site) >= wanted

            await eventually(done, 600)

        async def api(rows):
            for start in range(0, len(rows), 5000):
                body = "".join(json.dumps(row) + "\n" for row in rows[start : start + 5000]).encode()
                url = f"http://127.0.0.1:{site.settings.console.port}/v1/explanations?wait=600"
                async with http.post(url, data=body) as response:
                    assert response.status == 200, await response.text()
                    await response.read()

        ways = {
            "The topic": topic,
            "`POST /v1/explanations?wait`": api,
            "`jurat submit --wait`": lambda rows: site.run("submit", site.write("rows.jsonl", rows), "--wait"),
            "`jurat judge`": lambda rows: site.run("judge", site.write("rows.jsonl", rows)),
        }
        await topic(list(explanations(1000, "warm")))
        table = [
            (name, *[f"{await seconds(way(list(explanations(size, f'{number}-{size}-')))):.1f} s" for size in SIZES])
            for number, (name, way) in enumerate(ways.items())
        ]
        print_table(("To the last decision, through", *(f"{size:,} explanations" for size in SIZES)), table)
        print(f"\n`jurat status` then takes {await seconds(site.run('status')):.1f} s.")


async def main():
    async with standin() as model:
        await start_up(model)
        print()
        await ways_in(model)


if __name__ == "__main__":
    asyncio.run(main())
