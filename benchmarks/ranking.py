"""`jurat rank` against evalica's bootstrap, on the same simulated votes: python -m benchmarks.ranking

Jurat is timed as a whole command, from start-up and reading the file to printing. evalica is timed on its bootstrap
call alone, with 100 percentile rounds where its default is 1,000 rounds of BCa.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.throughput import PEERS_PYTHON
from jurat.files import write_rows

EVALICA = """
import json, sys, time
import evalica, numpy as np, pandas as pd

votes = pd.read_csv(sys.argv[1])
spelling = {"a": evalica.Winner.X, "b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
rows = votes.model_a.tolist(), votes.model_b.tolist(), [spelling[winner] for winner in votes.winner]
start = time.perf_counter()
found = evalica.bootstrap(evalica.bradley_terry, *rows, n_resamples=100, bootstrap_method="percentile", random_state=0)
seconds = time.perf_counter() - start
ratings, rounds = 400 * np.log10(found.result.scores), 400 * np.log10(found.distribution)
print(json.dumps({
    "version": evalica.__version__,
    "seconds": seconds,
    "ratings": (ratings - ratings.mean() + 1000).to_dict(),
    "deviation": rounds.sub(rounds.mean(axis=1), axis=0).std().mean(),
}))
"""


def simulated_votes(count: int, generators: int) -> list[dict[str, str]]:
    random = np.random.default_rng(0)
    strength = random.normal(0, 0.7, generators)
    a = random.integers(generators, size=count)
    b = (a + random.integers(1, generators, size=count)) % generators
    won = random.random(count) < 1 / (1 + np.exp(strength[b] - strength[a]))
    winners = np.where(random.random(count) < 0.1, "tie", np.where(won, "a", "b"))
    columns = (a.tolist(), b.tolist(), winners.tolist(), random.integers(500, size=count).tolist())
    return [
        {"pair_id": f"p{i}", "model_a": f"g{one}", "model_b": f"g{other}", "winner": winner, "rater": f"r{rater}"}
        for i, (one, other, winner, rater) in enumerate(zip(*columns, strict=True))
    ]


def timed(*command: str | Path) -> tuple[float, Any]:
    start = time.perf_counter()
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, json.loads(printed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--votes", type=int, default=1_000_000)
    parser.add_argument("--generators", type=int, default=100)
    args = parser.parse_args()
    if not PEERS_PYTHON.exists():
        sys.exit(f"{PEERS_PYTHON} is missing: install benchmarks/peers.txt there")
    with tempfile.TemporaryDirectory() as folder:
        files = {"JSON Lines": Path(folder, "votes.jsonl"), "CSV": Path(folder, "votes.csv")}
        votes = simulated_votes(args.votes, args.generators)
        for path in files.values():
            write_rows(path, votes, list(votes[0]))
        del votes
        rank = (sys.executable, "-m", "jurat", "rank", "--json", "--votes")
        ours = {name: timed(*rank, path) for name, path in files.items()}
        _, peer = timed(PEERS_PYTHON, "-c", EVALICA, files["CSV"])

    print(f"| {args.votes:,} simulated votes on {args.generators} generators | Seconds | Times faster |")
    print("| --- | --- | --- |")
    print(f"| evalica {peer['version']}, bootstrap call alone, 100 rounds | {peer['seconds']:.1f} | 1 |")
    for name, (seconds, _) in ours.items():
        print(f"| `jurat rank --json`, whole command, {name} | {seconds:.1f} | {peer['seconds'] / seconds:.1f} |")
    models = ours["CSV"][1]["models"]
    gap = max(abs(row["rating"] - peer["ratings"][row["model"]]) for row in models)
    width = np.mean([row["high"] - row["low"] for row in models]) / (2 * 1.96 * peer["deviation"])
    print(f"\nRatings differ by at most {gap:.1e} points. Jurat's intervals are {width:.2f} times the bootstrap's.")


if __name__ == "__main__":
    main()
