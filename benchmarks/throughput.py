"""Judge calls per CPU-second: Jurat with every role, through Kafka, against peers in process with no broker."""

import argparse
import asyncio
import json
import os
import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks.rig import CRITERIA, cpu_seconds, explanations, own_broker, print_table, until_decided, usual_site
from benchmarks.standin import standin

PEERS_PYTHON = Path(__file__).parents[1] / ".venv-peers" / "bin" / "python"
PEERS = {
    "autoevals": "autoevals",
    "bare_loop": "A bare `create` loop",
    "phoenix": "phoenix-evals",
    "deepeval": "DeepEval",
}
NO_TELEMETRY = {"DEEPEVAL_TELEMETRY_OPT_OUT": "1", "PHOENIX_TELEMETRY_ENABLED": "false", "OTEL_SDK_DISABLED": "true"}
IN_FLIGHT = 256


async def peer_rate(peer, site, model, count):
    rows = site.write("rows.jsonl", explanations(count + 200))
    script = Path(__file__).with_name("peer_judges.py")
    command = (PEERS_PYTHON, "-P", script, peer, model.url, rows, json.dumps(CRITERIA), str(IN_FLIGHT))
    process = await asyncio.create_subprocess_exec(
        *command, stdout=asyncio.subprocess.PIPE, env=os.environ | NO_TELEMETRY, cwd=site.folder
    )
    return float((await process.communicate())[0].splitlines()[-1])


async def main(count, rounds, peers, roles):
    rates = defaultdict(list)
    async with own_broker() as broker, standin() as model, usual_site(broker, model, concurrency=IN_FLIGHT) as site:
        jurat = await site.start(*roles)
        # The first batch warms the broker's compiler, as the first 200 texts warm each peer.
        for number in range(rounds + 1):
            before = (await model.counts())["accepted"], cpu_seconds(jurat.process.pid), cpu_seconds(broker.pid)
            await site.publish("explanations", *explanations(count, f"round{number}-"))
            await until_decided(site, count * (number + 1))
            # Lazy readers, such as the monitor, do their share after the last decision.
            await asyncio.sleep(3)
            after = (await model.counts())["accepted"], cpu_seconds(jurat.process.pid), cpu_seconds(broker.pid)
            calls, own, kafka = (end - start for start, end in zip(before, after, strict=True))
            # A few more, once, test whether the server cuts long prompts.
            assert 0 <= calls - count * len(CRITERIA) < 10, calls
            if number:
                rates["Jurat, every role, through Kafka"].append(calls / own)
                rates["The same, counting the broker's CPU too"].append(calls / (own + kafka))
                for peer in peers:
                    rates[PEERS[peer]].append(await peer_rate(peer, site, model, count // 5))
    best = statistics.median(rates["autoevals"])
    print_table(
        ("Judge", "Calls per CPU-second", "Range", "Against autoevals"),
        (
            (
                name,
                f"{(middle := statistics.median(each)):,.0f}",
                f"{min(each):,.0f} to {max(each):,.0f}",
                f"{middle / best:.2f}×",
            )
            for name, each in rates.items()
        ),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--explanations", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", nargs="+", default=list(PEERS), choices=PEERS)
    parser.add_argument("--roles", nargs="*", default=[])
    args = parser.parse_args()
    asyncio.run(main(args.explanations, args.rounds, args.peers, args.roles))
