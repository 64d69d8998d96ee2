"""The promise under seeded faults: nothing lost, no two decisions for an id, nothing served without its passes.

Every role is a process of its own on a real broker. The model is scripted: it tosses a coin for each verdict, so any
repeated work is likely to disagree with the first, and its latency has a heavy tail.
"""

import argparse
import asyncio
import json
import logging
import math
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.brokers import bootstrap_of, kept_brokers
from schemas.topics import Topic
from tests.support.scripted import ScriptedModel, error
from tests.support.site import GATE, Site, eventually
from workers.stream.status import GROUPS, backlog

CRITERIA = ("grounded", "specific", "clear")


class CoinModel(ScriptedModel):
    def __init__(self, seed):
        super().__init__(self.toss)
        self.random, self.failing_with = random.Random(seed), None
        self.passed, self.answered = set(), Counter()

    async def toss(self, call):
        self.calls.clear()
        if self.failing_with:
            return self.failing_with
        await asyncio.sleep(min(6.0, 0.05 * self.random.paretovariate(1.2)))
        self.answered[hash((call.system, call.user))] += 1
        if call.kind == "revision":
            return {"text": f"{call.text} Revision {self.random.getrandbits(32):x}."}
        if self.random.random() < 0.15:
            return {"reason": "Tails.", "label": "fail"}
        self.passed |= {(name, call.text) for name in CRITERIA if f"About {name}." in call.system}
        return {"reason": "Heads.", "label": "pass"}


class Cluster:
    """The processes, a supervisor that restarts those that end, and the faults."""

    def __init__(self, site, model, seed):
        self.site, self.model, self.random = site, model, random.Random(seed)
        self.workers, self.brokers, self.unexplained_exits = defaultdict(list), [], []
        self._disturbed = set()

    async def join(self, role):
        self.workers[role].append(await self.site.start(role, wait=False))

    async def supervise(self):
        while True:
            for role, workers in list(self.workers.items()):
                for worker in [each for each in workers if each.process.returncode is not None]:
                    # One that starts while the broker is away exits, as it should.
                    if worker.process.pid not in self._disturbed and "Running" in worker.log:
                        self.unexplained_exits.append(f"{role}: {worker.log.splitlines()[-1]}")
                    workers.remove(worker)
                    await self.join(role)
            await asyncio.sleep(0.2)

    async def _victim(self, role):
        def ready():
            return [each for each in self.workers[role] if each.process.returncode is None and "Running" in each.log]

        worker = self.random.choice(await eventually(ready))
        self._disturbed.add(worker.process.pid)
        return worker

    async def kill(self, role):
        await (await self._victim(role)).stop(signal.SIGKILL)

    async def terminate(self, role):
        await (await self._victim(role)).stop()

    async def join_and_leave(self, role):
        extra = await self.site.start(role)
        await asyncio.sleep(3)
        await extra.stop()

    async def freeze(self, role):
        """Long enough for its partitions to move to the other worker."""
        worker = await self._victim(role)
        worker.process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(self.site.settings.kafka.session_timeout_seconds + 3)
        worker.process.send_signal(signal.SIGCONT)

    async def delete_views(self, role):
        shutil.rmtree(self.site.folder / ".jurat" / "views", ignore_errors=True)
        await self.kill(role)

    async def fill_disk(self, role):
        """No file of this process can grow, as on a full disk."""
        worker = await self._victim(role)
        psutil.Process(worker.process.pid).rlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    async def restart_broker(self, how):
        async with self._next_broker().away(how):
            await asyncio.sleep(5)

    async def freeze_broker(self, seconds):
        async with self._next_broker().away(signal.SIGSTOP):
            await asyncio.sleep(seconds)

    def _next_broker(self):
        """Each in its turn, so that every leader and coordinator is hit."""
        self.brokers.append(self.brokers.pop(0))
        return self.brokers[0]

    async def break_model(self, status):
        self.model.failing_with = error(status)
        await asyncio.sleep(4)
        self.model.failing_with = None


FAULTS = [
    *((fault, role) for fault in ("kill", "terminate") for role in GATE),
    *((fault, role) for fault in ("freeze", "join_and_leave") for role in ("judge", "critic", "ledger")),
    *((fault, role) for fault in ("delete_views", "fill_disk") for role in ("intake", "ledger")),
    ("restart_broker", signal.SIGTERM),
    ("restart_broker", signal.SIGKILL),
    ("freeze_broker", 12),
    ("break_model", 503),
    ("break_model", 429),
]


@dataclass
class Result:
    inputs: int
    faults: int
    decided: int
    dead_letters: int
    lost: int
    conflicting_decisions: int
    conflicting_verdicts: int
    served_without_passes: int
    conflicting_proposals: int
    model_calls: int
    repeated_calls: int
    unexplained_exits: list


async def run_chaos(site, model, cluster, inputs, faults, pause=2.0):
    """Publish steadily while the faults happen, wait for every lag to drain, and audit the topics."""
    site.configure(
        kafka={"partitions": 6},
        criteria={name: {"guideline": f"About {name}."} for name in CRITERIA},
        models={"default": {"concurrency": 100}},
    )
    kafka = await site.kafka()
    for role in (*GATE, "judge", "ledger"):
        await cluster.join(role)
    for worker in (each for workers in cluster.workers.values() for each in workers):
        await worker.says("Running")
    supervising = asyncio.create_task(cluster.supervise())
    rows = [{"id": f"e{number}", "text": f"Text {number}."} for number in range(inputs)]

    async def publish(share):
        for start in range(0, len(share), 20):
            # One input in twenty is sent twice, as producers that retry do.
            await site.publish("explanations", *share[start : start + 20], share[start])
            await asyncio.sleep(20 * (pause + 3) / len(share))

    for number, (fault, target) in enumerate(faults):
        publishing = asyncio.create_task(publish(rows[number :: len(faults)]))
        await asyncio.sleep(pause)
        print(f"{time.strftime('%X')} fault {number + 1} of {len(faults)}: {fault} {target}", file=sys.stderr)
        await getattr(cluster, fault)(target)
        await publishing

    async def drained():
        # A revision goes round again, so the topics are looked at until nothing has moved.
        partitions = [each for role in GATE for each in kafka.partitions[GROUPS[role][role]]]
        before = await kafka.ends(partitions)
        lags = [(await backlog(kafka, role)).lag for role in GATE]
        return not any(lags) and before == await kafka.ends(partitions)

    with suppress(TimeoutError):
        await eventually(drained, 180)
    supervising.cancel()
    return await audit(site, model, cluster, rows, len(faults))


async def audit(site, model, cluster, rows, faults):
    kafka = await site.kafka()

    async def versions(topic, identify):
        found = defaultdict(set)
        async for entry in kafka.read(topic):
            found[identify(json.loads(entry.value))].add(entry.value)
        return found

    def conflicts(found):
        return sum(len(each) > 1 for each in found.values())

    decisions = await versions(Topic.DECISIONS, lambda each: each["id"])
    letters = await versions(Topic.DEAD_LETTERS, lambda each: each["id"])
    verdicts = await versions(Topic.VERDICTS, lambda each: (each["item_id"], each["attempt"], each["criterion"]))
    served = [text for values in decisions.values() for value in values if (text := json.loads(value)["text"])]
    return Result(
        inputs=len(rows),
        faults=faults,
        decided=len(decisions),
        dead_letters=len(letters),
        lost=sum(row["id"] not in decisions and row["id"] not in letters for row in rows),
        conflicting_decisions=conflicts(decisions),
        conflicting_verdicts=conflicts(verdicts),
        served_without_passes=sum(any((name, text) not in model.passed for name in CRITERIA) for text in served),
        conflicting_proposals=conflicts(await versions(Topic.PROPOSALS, lambda each: each["id"])),
        model_calls=model.answered.total(),
        repeated_calls=model.answered.total() - len(model.answered),
        unexplained_exits=cluster.unexplained_exits,
    )


async def main(inputs, count, seed, nodes):
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    faults = random.Random(seed).sample(FAULTS * math.ceil(count / len(FAULTS)), count)
    with tempfile.TemporaryDirectory() as folder:
        async with (
            CoinModel(seed).serving() as model,
            kept_brokers(Path(folder), nodes) as brokers,
            Site(folder, bootstrap_of(brokers), model.url) as site,
        ):
            cluster = Cluster(site, model, seed)
            cluster.brokers += brokers
            result = await run_chaos(site, model, cluster, inputs, faults)
    print("| Measure | Count |\n| --- | --- |")
    for name, value in vars(result).items():
        print(f"| {name.replace('_', ' ').capitalize()} | {value if isinstance(value, int) else value or 0} |")
    broken = (result.lost, result.conflicting_decisions, result.conflicting_verdicts, result.served_without_passes)
    return int(any(broken))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, default=20_000)
    parser.add_argument("--faults", type=int, default=2 * len(FAULTS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--brokers", type=int, choices=(1, 3), default=1)
    args = parser.parse_args()
    sys.exit(asyncio.run(main(args.inputs, args.faults, args.seed, args.brokers)))
