"""What judging 1,000 texts on three criteria costs: in 0.1.0, in two other libraries, and with `sees` and screens.

python -m benchmarks.spend --released CHECKOUT_OF_0_1_0 [--peers-python PYTHON] [--splits N]

The texts and every model's answers are replayed from d2t-spans. The requests are real, and are billed by their size.
"""

import argparse
import asyncio
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean, median, stdev

from benchmarks.real_model import data_folder
from benchmarks.replay_server import PRICES, ReplayServer, tokens
from benchmarks.rig import print_table
from benchmarks.screens import TEST_SHARE, read
from benchmarks.throughput import NO_TELEMETRY, PEERS_PYTHON
from jurat.cli.connect import open_models
from jurat.cli.tuning.cost import fit_on_files
from monitoring.screens.hashing import hash_share
from schemas.gate import Explanation
from schemas.labels import Item
from tests.support.site import Site
from workers.gate.gate import Gate
from workers.model.fan_out import in_order
from workers.rubrics.configured import rubrics_for_files

SEES = {"no_contradiction": ["context"], "coherent": [], "not_repetitive": []}
"""The data's main criterion, and the only two that can be judged from the text alone."""
SCREENS = {
    "learned": "`learned`",
    "small": "a cheap chat model",
    "decider": "a decision model that answers as the cheap one",
    "panel": "a decision model that answers as five judges voting",
}
FITS = [("learned", 0.05), ("small", 0.05), ("decider", 0.05), ("panel", 0.05), ("learned", 0.15), ("panel", 0.15)]
"""Each screen that is offered beside `learned`, with the allowance."""


async def output_of(*command, folder, **environment):
    process = await asyncio.create_subprocess_exec(
        *map(str, command), stdout=asyncio.subprocess.PIPE, cwd=folder, env=os.environ | environment
    )
    output, _ = await process.communicate()
    if process.returncode:
        sys.exit(f"{command} failed")
    return [json.loads(line) for line in output.splitlines() if line.startswith(b"{")]


def passes_in(decisions):
    return {
        each["id"]: {verdict["criterion"]: verdict["label"] == "pass" for verdict in each["attempts"][0]["verdicts"]}
        for each in decisions
    }


async def judged_here(settings, tuned, items):
    decisions = []
    async with open_models(settings, ["judge"]) as models:
        gate = Gate(rubrics_for_files(settings, models.judge_models(), tuned), settings.gate, 0, models)
        await in_order([Explanation(**item) for item in items], gate.decide, decisions.append, gate.models)
    return passes_in(each.model_dump() for each in decisions)


async def fitted_on(settings, items):
    """As `jurat tune --cost --items` with no labels."""
    found = []
    drafts = [Item(item_id=item["id"], text=item["text"], context=item["context"]) for item in items]
    await fit_on_files(settings, None, drafts, [], {}, False, lambda screened, _: found.append(screened.best))
    return {rubric.criterion: rubric for rubric in found if rubric}


def balanced_accuracy(passes, people, criterion, ids):
    return fmean(
        fmean(passes[id][criterion] == side for id in ids if people[id, criterion] == side) for side in (True, False)
    )


async def unscreened_runs(args, site, server, items, criteria):
    """Yields each way's name and its verdicts, after it has judged every text once."""
    rows = site.write("items.jsonl", items)
    judge = (sys.executable, "-P", "-m", "jurat", "judge", rows)
    yield "0.1.0", passes_in(await output_of(*judge, folder=site.folder, PYTHONPATH=str(args.released.absolute())))
    for peer, name in {"autoevals": "autoevals", "deepeval": "DeepEval"}.items():
        command = (args.peers_python, Path(__file__).with_name("peer_spend.py"), peer, server.url, rows)
        lines = await output_of(*command, json.dumps(criteria), folder=site.folder, **NO_TELEMETRY)
        yield f"{name}, given the context only where it is needed", {each["id"]: each["passes"] for each in lines}
    site.configure(criteria=criteria)
    yield "Jurat with `sees`", await judged_here(site.settings, {}, items)


async def main(args):
    labels = (one for one in read("d2t-spans", "labels") if one["rater"] == "r1")
    people = {(one["item_id"], one["criterion"]): one["label"] == "pass" for one in labels}
    # The server knows a request by its text, so a text that recurs is used once.
    labelled = {one["text"]: one for one in read("d2t-spans", "items") if (one["id"], "coherent") in people}
    items = [{field: one[field] for field in ("id", "text", "context")} for one in labelled.values()]
    described = json.loads((data_folder("d2t-spans") / "criteria.json").read_text())
    criteria = {name: {"guideline": described[name], "sees": sees} for name, sees in SEES.items()}
    held_out = [
        {item["id"] for item in items if hash_share(f"test {split}", json.dumps(item["context"])) < TEST_SHARE}
        for split in range(args.splits)
    ]
    print(f"{len(items):,} texts, a median context of {median(tokens(item['context']) for item in items):,.0f} tokens")
    print(f"Means of {args.splits} splits; the last three columns are balanced accuracy against people\n")
    print_table(("Judged by", "Spend for 1,000", "Share of 0.1.0's ± s.e.", *(f"`{name}`" for name in SEES)), [])
    released = []

    def measured(ids, passes):
        spend = 1000 * fmean(server.bills[id] for id in ids)
        return spend, *(balanced_accuracy(passes, people, each, ids) for each in SEES)

    def report(name, splits):
        released[:] = released or [spend for spend, *_ in splits]
        shares = [spend / before for (spend, *_), before in zip(splits, released, strict=True)]
        spend, *accuracies = map(fmean, zip(*splits, strict=True))
        share = f"{fmean(shares):.3f} ± {stdev(shares) / len(shares) ** 0.5:.3f}"
        print("|", " | ".join((name, f"{spend:.2f}", share, *(f"{each:.3f}" for each in accuracies))), "|", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        server = ReplayServer(items, {name: described[name] for name in SEES})
        async with server.serving(), Site(folder, None, server.url) as site:
            priced = {name: {"name": name, "input_price": i, "output_price": o} for name, (i, o) in PRICES.items()}
            site.configure(
                models={"default": priced.pop("stand-in")},
                criteria={"grounded": None} | {name: {"guideline": described[name]} for name in SEES},
                gate={"max_revisions": 0},
            )
            async for name, passes in unscreened_runs(args, site, server, items, criteria):
                report(name, [measured(ids, passes) for ids in held_out])
                server.bills.clear()
            site.configure(models=priced)
            site.configure(models={name: {"api": "decisions"} for name in ("decider", "panel")})
            for screen, allowance in FITS:
                offered = {"screens": [screen, "learned"]}
                site.configure(criteria=dict.fromkeys(SEES, offered), tuning={"allowance": allowance})
                splits, kept = [], Counter()
                for ids in held_out:
                    tuned = await fitted_on(site.settings, [item for item in items if item["id"] not in ids])
                    server.bills.clear()
                    passes = await judged_here(site.settings, tuned, [item for item in items if item["id"] in ids])
                    splits.append(measured(ids, passes))
                    kept.update(f"{name}: {'+'.join(rubric.screens.names)}" for name, rubric in tuned.items())
                report(f"Allowing {allowance:.0%}, offered {SCREENS[screen]}", splits)
                print(f"The fits kept {dict(kept)}", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--released", type=Path, required=True, help="a checkout of commit a903da4")
    parser.add_argument("--peers-python", type=Path, default=PEERS_PYTHON)
    parser.add_argument("--splits", type=int, default=3)
    asyncio.run(main(parser.parse_args()))
