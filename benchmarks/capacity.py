"""How much of a model's capacity the judge uses, how it scales out, and what a crash makes it pay for again."""

import argparse
import asyncio
import signal
import time

from benchmarks.rig import CRITERIA, decided, explanations, own_broker, print_table, until_decided, usual_site
from benchmarks.standin import standin

SLOW = (0.2, 30)
BRISK = (0.2, 3)


async def change_over(model, warm_seconds, seconds):
    await asyncio.sleep(warm_seconds)
    before = await model.counts()
    await asyncio.sleep(seconds)
    return {name: value - before[name] for name, value in (await model.counts()).items()}


async def use(broker, seconds, title, server, settings, slots=None, per_second=None):
    async with standin(**server) as model, usual_site(broker, model, **settings) as site:
        await site.publish("explanations", *explanations(8000))
        await site.start("intake", "judge", "ledger")
        spans = [await change_over(model, 15, seconds), await change_over(model, 0, 2 * seconds)]
    cells = []
    for seen in spans:
        share = seen["slot_seconds"] / slots if slots else seen["accepted"] / per_second
        cells += [f"{share / seen['at']:.0%}", f"{seen['refused'] / (seen['accepted'] + seen['refused']):.1%}"]
    return title, *cells


async def uses(broker, seconds):
    rows = await asyncio.gather(
        use(broker, seconds, "`concurrency = 256`", {"latency": SLOW}, {"concurrency": 256}, slots=256),
        use(
            broker,
            seconds,
            "`requests_per_minute = 1800`, which the server enforces",
            {"latency": SLOW, "per_second": 30},
            {"concurrency": 400, "requests_per_minute": 1800},
            per_second=30,
        ),
        use(
            broker,
            seconds,
            "The same server limit, not told to Jurat",
            {"latency": SLOW, "per_second": 30},
            {"concurrency": 400},
            per_second=30,
        ),
        use(
            broker,
            seconds,
            "A server with 100 slots, not told to Jurat",
            {"latency": SLOW, "slots": 100},
            {"concurrency": 400},
            slots=100,
        ),
    )
    print_table(("Limit, with latency from 0.2 to 30 s", "Used at first", "Refused", "Used later", "Refused"), rows)


async def scaling(broker, seconds):
    rates = {}
    async with standin(latency=(1, 1)) as model, usual_site(broker, model) as site:
        await site.publish("explanations", *explanations(200 * seconds))
        await site.start("intake", "ledger")
        for count in range(1, 5):
            await site.start("judge")
            if count != 3:
                await asyncio.sleep(6)
                before, start = await decided(site), time.monotonic()
                await asyncio.sleep(seconds / 3)
                rates[count] = (await decided(site) - before) / (time.monotonic() - start)
    rows = ((count, f"{rate:.1f}", f"{rate / rates[1]:.2f}×") for count, rate in rates.items())
    print_table(("Judge processes, 64 calls each at 1 s", "Decisions a second", "Against one"), rows)


async def crash(broker, seconds):
    inputs, in_flight = 2000, 200
    async with standin(latency=BRISK) as model, usual_site(broker, model, concurrency=in_flight) as site:
        await site.publish("explanations", *explanations(inputs))
        await site.start("intake", "ledger")
        judge = await site.start("judge")
        await until_decided(site, inputs // 2)
        await judge.stop(signal.SIGKILL)
        killed, before = time.monotonic(), (await model.counts())["accepted"]
        await site.start("judge")
        while (await model.counts())["accepted"] == before:
            await asyncio.sleep(0.1)
        takeover = time.monotonic() - killed
        await until_decided(site, inputs)
        repeated = (await model.counts())["accepted"] - inputs * len(CRITERIA)
    print_table(
        ("Calls in flight at kill -9", "Calls repeated", "Takeover"), [(in_flight, repeated, f"{takeover:.0f} s")]
    )


async def main(seconds, parts):
    async with own_broker() as broker:
        for part in parts:
            await globals()[part](broker, seconds)
            print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--parts", nargs="+", default=["uses", "scaling", "crash"])
    asyncio.run(main(**vars(parser.parse_args())))
