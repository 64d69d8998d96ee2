"""How often tuning calls an edit an improvement: one that does nothing, or one that mends a blind spot.

python -m benchmarks.tuning_chance [--items N] [--seeds N] [--noise SHARE] [--mend]

The judge is that of benchmarks.tuning, but gives the other label on a share of the texts. Labels are simulated.
"""

import argparse
import asyncio
import tempfile
from collections import Counter
from functools import partial

from tests.support import blind_spots
from tests.support.scripted import ScriptedModel
from tests.support.site import Site


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=400)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--noise", type=float, default=0.1)
    parser.add_argument("--mend", action="store_true", help="the edits mend blind spots, in place of doing nothing")
    args = parser.parse_args()
    reflector = blind_spots.reflector if args.mend else blind_spots.idle_reflector
    judge, results = partial(blind_spots.noisy_judge, noise=args.noise), Counter()
    with tempfile.TemporaryDirectory() as folder:
        server = ScriptedModel(partial(blind_spots.script, verdict=judge, edit=reflector))
        async with server.serving() as model, Site(folder, None, model.url) as site:
            for seed in range(args.seeds):
                model.calls.clear()
                items, labels = blind_spots.labelled(args.items, seed)
                files = ("--items", site.write("items.jsonl", items), "--labels", site.write("labels.jsonl", labels))
                finished = await site.run("tune", *files, "--json", "--fresh")
                assert finished.code == 0, finished.err
                result = finished.json["criteria"][blind_spots.CRITERION]
                results[next((name for name in ("improved", "inconclusive") if result[name]), "not proposed")] += 1
                print(f"After {seed + 1} runs: {dict(results)}", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
