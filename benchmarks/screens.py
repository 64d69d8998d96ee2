"""What screens save on recorded judges, beside BARGAIN; then their guarantee and their audit, by simulation.

python -m benchmarks.screens [recorded] [guarantee] [audit] [speed]
"""

import argparse
import gzip
import json
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.real_model import data_folder
from benchmarks.rig import print_table
from benchmarks.simulated_screens import as_rows, drafts_until_suspended, draw, live_screens, true_errors
from benchmarks.throughput import PEERS_PYTHON
from monitoring.screens.answers import answer, join
from monitoring.screens.fit import AUDIT_SHARE, fit_screens, is_calibration
from monitoring.screens.hashing import hash_share
from monitoring.screens.linear import Features, probability, probability_signals, score
from monitoring.screens.overlap import text_features
from monitoring.screens.records import Row

TEST_SHARE = 0.3
DATA = {
    "nq301": (["bem"], "gpt-4"),
    "d2t-spans": (["llama3-3"], "o3-mini"),
    "realmistake": (["gpt-3.5-turbo-0125", "Mixtral-8x7B-Instruct-v0.1"], "gpt-4-0125-preview"),
}
"""Each data set's cheap judges, and its judge."""


def read(folder, name):
    with gzip.open(data_folder(folder) / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def d2t_spans():
    items = {one["id"]: one | {"judges": {}, "group": json.dumps(one["context"])} for one in read("d2t-spans", "items")}
    for one in read("d2t-spans", "judgments") + read("d2t-spans", "labels"):
        if one["criterion"] == "no_contradiction" and "judge" in one:
            items[one["item_id"]]["judges"][one["judge"]] = one["label"]
        elif one["criterion"] == "no_contradiction" and one["rater"] == "r1":
            items[one["item_id"]]["label"] = one["label"]
    return [item for item in items.values() if "label" in item]


def load(name):
    cheap, judge = DATA[name]
    rows = []
    for item in d2t_spans() if name == "d2t-spans" else read("judged", name):
        chances = {who: {"pass": 1.0, "fail": 0.0}.get(said, said) for who, said in item["judges"].items()}
        if judge in chances:
            opinions = {who: Features(probability_signals(chances[who])) for who in cheap if who in chances}
            if "text" in item:
                opinions["learned"] = text_features(item["text"], item["context"])
            rows.append(
                Row(opinions, chances[judge] >= 0.5, item.get("group", item["id"]), True, item["label"] == "pass")
            )
    return rows


def measure(rows, answers, audit_share=AUDIT_SHARE, screens_cost=0.0):
    """An audited draft keeps the screens' answer here, so the audit costs calls and corrects nothing."""
    judge, people = np.array([(row.judge_passed, row.people_passed) for row in rows]).T
    answers = np.array(answers)
    passed = np.where(answers == "unsure", judge, answers == "pass")
    spared = (answers != "unsure").mean() * (1 - audit_share)
    accuracy = (passed[people].mean() + (~passed[~people]).mean()) / 2
    return spared, 1 - spared + screens_cost, passed[~judge].mean(), (~passed[judge]).mean(), accuracy


def measure_option(option, rows, costs):
    if not (screens := option.screens):
        return measure(rows, ["unsure"] * len(rows))
    answers = [answer(screens, row.opinions) for row in rows]
    return measure(rows, answers, screens_cost=sum(costs[name] for name in screens.names))


def bargain(problems, python):
    """For each problem of paid rows, test rows and a chance of a pass: its figures as a batch, and carried over."""
    asked = [
        {
            "chance": [chance(row) for row in paid + test],
            "passed": [row.judge_passed for row in paid + test],
            "paid": [True] * len(paid) + [False] * len(test),
        }
        for paid, test, chance in problems
    ]
    command = (python, "-P", Path(__file__).with_name("peer_screens.py"))
    output = subprocess.run(command, input=json.dumps(asked), stdout=subprocess.PIPE, text=True, check=True).stdout
    for (paid, test, chance), trusted in zip(problems, json.loads(output), strict=True):
        said = ["pass" if chance(row) >= 0.5 else "fail" for row in test]
        for way, audit_share in (("batch", 0), ("carried", AUDIT_SHARE)):
            yield way, measure(test, np.where(trusted[way][len(paid) :], said, "unsure"), audit_share)


def cheap_chance(row):
    return np.mean([one.signals["pass"] for name, one in row.opinions.items() if name != "learned"] or [0.5])


def fitted_chance(screens):
    def chance(row):
        return probability(score(screens.model, join(screens.names, row.opinions)) or 0)

    return chance


def recorded(args):
    for name in DATA:
        everything, results, problems = load(name), defaultdict(list), defaultdict(list)
        free = {screen: 0.0 for row in everything for screen in row.opinions}
        priced = {screen: 0.0 if screen == "learned" else 0.1 for screen in free}
        for split in range(args.splits):
            rows = [row._replace(group=f"{split} {row.group}") for row in everything]
            test = [row for row in rows if hash_share("test", row.group) < TEST_SHARE]
            labelled = [row for row in rows if hash_share("test", row.group) >= TEST_SHARE]
            paid = [row._replace(people_passed=None) for row in labelled]
            results["The judge alone"].append(measure(test, ["unsure"] * len(test)))
            options = fit_screens(paid, free, 1).options
            for allowance, option in options.items():
                results[f"Allowing {allowance:.0%}"].append(measure_option(option, test, free))
            for title, given, costs, allowance in (
                ("Allowing 5%, `learned` alone", paid, {"learned": 0.0}, 0.05),
                ("Allowing 5%, a cheap judge costs a tenth", paid, priced, 0.05),
                ("Allowing 15%, labels may veto", labelled, free, 0.15),
            ):
                if costs.keys() <= free.keys():
                    option = fit_screens(given, costs, 1, allowances=[allowance]).options[allowance]
                    results[title].append(measure_option(option, test, costs))
            problems["the cheap judge"].append((paid, test, cheap_chance))
            if "learned" in free and (screens := options[0.05].screens):
                unseen = [row for row in paid if is_calibration(row.group)]
                problems["Jurat's score"].append((unseen, test, fitted_chance(screens)))
        for given, some in problems.items():
            for way, figures in bargain(some, args.peers_python):
                results[f"BARGAIN on {given}, {way}"].append(figures)
        print(f"\n{name}: {len(everything):,} rows, means of {args.splits} splits\n")
        print_table(
            ("Method", "Calls spared ± s.e.", "Spend", "Fails passed", "Passes failed", "Accuracy against people"),
            ((title, *cells(np.array(figures))) for title, figures in results.items()),
        )


def cells(figures):
    spared, spend, fails_passed, passes_failed, accuracy = figures.mean(0)
    error = figures[:, 0].std() / len(figures) ** 0.5
    return (
        f"{spared:.1%} ± {100 * error:.1f}",
        f"{spend:.2f}",
        f"{fails_passed:.1%}",
        f"{passes_failed:.1%}",
        f"{accuracy:.3f}",
    )


def guarantee(args):
    table = []
    for title, world in (
        ("Independent rows, 30% failing", {}),
        ("Independent rows, 8% failing", {"fail_share": 0.08}),
        ("Groups of 5 that share half their variance", {"group_size": 5, "shared": 0.5}),
        ("Groups of 20 that share half their variance", {"group_size": 20, "shared": 0.5}),
    ):
        random, errors = np.random.default_rng(0), []
        passed, signals, _ = draw(random, 500_000, world.get("fail_share", 0.3))
        for _ in range(args.fits):
            fit = fit_screens(as_rows(*draw(random, 2000, **world)), {"good": 0, "weak": 0.02}, 1, allowances=[0.05])
            screens = fit.options[0.05].screens
            errors.append(true_errors(screens, passed, signals) if screens else (0, 0))
        columns = np.array(errors).T
        table.append((title, *(f"{(one > 0.05).mean():.1%} of fits ({(one > 0).mean():.0%})" for one in columns)))
    print(f"\n{args.fits:,} fits on 2,000 verdicts each. In brackets, the fits that set that threshold.\n")
    print_table(("Verdicts", "Over 5% of fails passed", "Over 5% of passes failed"), table)


def audit(args):
    random, screens, table = np.random.default_rng(0), live_screens(), []
    sound = (0.05, 0.5, 0.45), (0.6, 0.05, 0.35)
    false = [drafts_until_suspended(random, screens, (100_000, *sound)) < np.inf for _ in range(4 * args.fits)]
    print(f"\nScreens exactly at their allowance: {np.mean(false):.1%} of {len(false):,} runs of 100,000 suspended\n")
    changes = {"Pass everything": ((1, 0, 0), (1, 0, 0))}
    usual = tuple(np.average(sound, axis=0, weights=(screens.fail_share, 1 - screens.fail_share)))
    changes[f"Answer at random at their usual rates, passing {usual[0]:.0%} and failing {usual[1]:.0%}"] = usual, usual
    for passes in (0.8, 0.5, 0.4):
        changes[f"Answer at random, passing {passes:.0%} and failing 6%"] = ((passes, 0.06, 0.94 - passes),) * 2
    changes["Pass 20% of fails"] = (0.2, 0.4, 0.4), sound[1]
    changes["Fail 20% of passes"] = sound[0], (0.5, 0.2, 0.3)
    for title, chances in changes.items():
        # The change comes as the screens go live, when the sums are at 0. That is the slowest case.
        drafts = [drafts_until_suspended(random, screens, (50_000, *chances)) for _ in range(args.fits)]
        table.append((title, *(f"{one:,.0f}" for one in np.quantile(drafts, [0.5, 0.9], method="nearest"))))
    print_table(("The screens", "Median drafts until suspended", "90th percentile"), table)


def speed(_):
    table = []
    for name in ("nq301", "d2t-spans"):
        items = d2t_spans() if name == "d2t-spans" else read("judged", name)
        screens = fit_screens(load(name), {"learned": 0}, 1, allowances=[0.05]).options[0.05].screens
        began = time.process_time()
        for item in items:
            answer(screens, {"learned": text_features(item["text"], item["context"])})
        each = (time.process_time() - began) / len(items)
        size = np.mean([len(json.dumps([item["text"], item["context"]], ensure_ascii=False)) for item in items])
        table.append((name, f"{size:,.0f}", f"{each * 1000:.2f}", f"{len(screens.model_dump_json()):,}"))
    print()
    print_table(("`learned` on", "Characters a draft", "CPU ms a draft", "Bytes stored"), table)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (recorded, guarantee, audit, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--splits", type=int, default=100)
    parser.add_argument("--fits", type=int, default=1000)
    parser.add_argument("--peers-python", default=PEERS_PYTHON)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments)
