"""RART against vanilla against the starting rubric, with a real model, on DeFacto's human labels and rationales.

    python -m benchmarks.tuning_real [--train N] [--validation N] [--test N] [--rounds N] [--focus N]

It runs `jurat tune` twice with the models in your settings, else the embedded one, which needs most of an hour on a
CPU. Each split gets the shortest texts that hash into it, half of them fails. Both arms share the reply cache, so the
second does not pay again for the starting rubric, and an interrupted run resumes.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from monitoring.scorecard.benchmark import SPLITS, split_of
from schemas.settings import load_settings
from tests.support.site import SHARED

CRITERION = "factual_consistency"
GUIDELINE = "Fail if the text states anything that the context does not support. Otherwise pass."
METRICS = ("specificity", "recall", "right_reason_recall")


def shortest(sizes, tuning):
    folder = SHARED / "data" / "defacto"
    if not folder.is_dir():
        sys.exit("DeFacto is not at ../shared/data/defacto")
    labels = {label["item_id"]: label for label in map(json.loads, (folder / "labels.jsonl").read_text().splitlines())}
    with gzip.open(folder / "items.jsonl.gz") as file:
        items = sorted(map(json.loads, file), key=lambda item: len(item["text"] + item["context"]["article"]))
    room = {(split, mark): sizes[split] // 2 for split in SPLITS for mark in ("pass", "fail")}
    for item in items:
        label = labels[item["id"]]
        place = split_of(item["text"], tuning), label["label"]
        if room[place]:
            room[place] -= 1
            yield item | label


def tune(file, args, *options):
    overrides = {
        f"JURAT_CRITERIA__{CRITERION}__GUIDELINE": GUIDELINE,
        "JURAT_TUNING__MIN_FAILS": "1",
        "JURAT_TUNING__MIN_PASSES": "1",
        "JURAT_TUNING__FOCUS_SIZE": str(args.focus),
    }
    command = [sys.executable, "-m", "jurat", "tune", "--items", file, "--rounds", str(args.rounds), "--json", *options]
    finished = subprocess.run(command, env=os.environ | overrides, stdout=subprocess.PIPE, check=True)
    result = json.loads(finished.stdout)["criteria"][CRITERION]
    print(json.dumps(result), file=sys.stderr)
    # The winner on validation is shown whether or not it was good enough on test to be proposed.
    return result | (result["tried"] or {})


def shown(figure, sign=""):
    if figure["value"] is None:
        return "undefined"
    return f"{figure['value']:{sign}.2f} [{figure['low']:{sign}.2f}, {figure['high']:{sign}.2f}]"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, usual in {"train": 12, "validation": 8, "test": 16, "rounds": 4, "focus": 2}.items():
        parser.add_argument(f"--{name}", type=int, default=usual)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "defacto.jsonl")
        file.write_text("".join(json.dumps(row) + "\n" for row in shortest(vars(args), load_settings().tuning)))
        arms = {"RART": tune(file, args), "Vanilla": tune(file, args, "--vanilla")}
    first = arms["RART"]
    print(f"{first['judge']}, splits {first['splits']}\n")
    print("| Rubric | Specificity | Recall | Right-reason recall | Edits kept | Proposed | New calls |")
    print("| --- " * 7 + "|")
    print(f"| Starting | {' | '.join(shown(first['before'][name]) for name in METRICS)} | | | |")
    for arm, result in arms.items():
        kept = f"{sum(step['kept'] for step in result['steps'][1:])} of {result['rounds']}"
        after = " | ".join(shown(result["after"][name]) for name in METRICS)
        print(f"| {arm} | {after} | {kept} | {'yes' if result['improved'] else 'no'} | {result['calls']} |")
        if result["diff"]:
            print(f"| paired difference | {' | '.join(shown(result['difference'][n], '+') for n in METRICS)} | | | |")


if __name__ == "__main__":
    main()
