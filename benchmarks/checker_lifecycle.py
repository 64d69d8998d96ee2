"""The checker's whole lifecycle on real texts, with real Kafka and no scripted part.

    python -m benchmarks.checker_lifecycle [ragtruth-qa|defacto|begin] [--texts N] [--later N]

Texts go through the gate, people's labels arrive, `jurat tune` proposes a version, and it is approved. It then judges
later texts, which share no context with the first, and `jurat report` scores both versions.
"""

import argparse
import asyncio
import tempfile
import time

import psutil

from benchmarks.checker import read_rows
from benchmarks.rig import own_broker, print_table
from schemas.topics import Topic
from tests.support.site import SHARED, Site


async def command(site, *args):
    finished = await site.run(*args)
    assert finished.code == 0, finished.err
    return finished


async def judge_and_label(site, rows, start):
    numbered = list(enumerate(rows, start))
    await site.publish("explanations", *({"id": n, "text": row.text, "context": row.context} for n, row in numbered))
    kafka = await site.kafka()
    endings = [*kafka.partitions[Topic.DECISIONS], *kafka.partitions[Topic.DEAD_LETTERS]]
    while sum((await kafka.ends(endings)).values()) < start + len(rows):
        await asyncio.sleep(1)
    labels = [{"item_id": n, "rater": "the data set", "label": "pass" if row.passed else "fail"} for n, row in numbered]
    await command(site, "labels", "import", site.write("labels.jsonl", labels), "--criterion", "grounded")


def row(title, figures):
    shares = [figures[name] for name in ("specificity", "recall")]
    shown = ["{value:.2f} [{low:.2f}, {high:.2f}]".format_map(share) for share in shares]
    return title, sum(share["n"] for share in shares), *shown, f"{sum(share['value'] for share in shares) / 2:.2f}"


async def main(name, count, later):
    rows = read_rows(SHARED / "data", name, 2 * (count + later))
    first, groups = rows[:count], {each.group for each in rows[:count]}
    unseen = [each for each in rows if each.group not in groups][:later]
    with tempfile.TemporaryDirectory() as folder:
        async with own_broker() as broker, Site(folder, broker.bootstrap) as site:
            site.configure(criteria={"grounded": {"judge": "checker"}}, gate={"max_revisions": 0})
            began, gate = time.monotonic(), await site.start("intake", "judge", "ledger")
            await judge_and_label(site, first, 0)
            seconds = sum(sum(each.cpu_times()[:2]) for each in psutil.Process(gate.process.pid).children())
            print(
                f"{count} texts took {time.monotonic() - began:.0f} s, and {seconds / count:.2f} CPU-seconds each.",
                flush=True,
            )

            tuned = (await command(site, "tune", "--json")).json["criteria"]["grounded"]
            print(f"{tuned['summary']} p = {tuned['p_value']}", flush=True)
            table = [row("Test split, as it came", tuned["before"]), row("Test split, fitted", tuned["after"])]
            if tuned["candidate"]:
                await command(site, "rubric", "approve", "grounded", "--by", "the benchmark")
                await gate.says("rubric version 2 is live")
                await judge_and_label(site, unseen, count)
            (judge,) = (await command(site, "report", "--json")).json["criteria"]["grounded"]["judges"].values()
            table += [row(f"Live, version {version}", figures) for version, figures in judge["versions"].items()]
            print_table((name, "n", "Specificity", "Recall", "Balanced accuracy"), table)
            print(f"Dead letters: {[each['cause'] for each in await site.read('dead-letters')]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="ragtruth-qa", choices=("ragtruth-qa", "defacto", "begin"))
    parser.add_argument("--texts", type=int, default=600)
    parser.add_argument("--later", type=int, default=100)
    args = parser.parse_args()
    asyncio.run(main(args.data, args.texts, args.later))
