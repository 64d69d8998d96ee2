"""RART, vanilla and the paper's plain loop on a scripted judge with planted blind spots.

python -m benchmarks.tuning [--items N] [--seeds N]

Calls are counted at the scripted server. Labels are simulated. All arms use the same judge, meta-judge, reflector,
splits, thresholds and number of rounds.
"""

import argparse
import asyncio
import hashlib
import json
import statistics
import tempfile
from collections import defaultdict

from monitoring.scorecard.benchmark import build_benchmark, labelled_drafts
from monitoring.scorecard.rubric_score import Scoring, figures
from schemas.labels import Item, Label
from tests.support import blind_spots
from tests.support.blind_spots import CRITERION
from tests.support.scripted import ScriptedModel
from tests.support.site import Site
from workers.model.models import Models
from workers.rubrics.configured import configured_rubrics
from workers.tuning.budget import Budget
from workers.tuning.examiner import Examiner, TuningModels
from workers.tuning.reflector import BadEdit, Reflector

METRICS = ("specificity", "recall", "right_reason_recall")


async def plain_loop(settings, items, labels):
    """Each round judges all of train and validation, and shows the reflector the whole focus set."""
    tuning, criterion, models = settings.tuning, settings.criteria[CRITERION], Models(settings)
    drafts = [Item(item_id=item["id"], text=item["text"], context=item["context"]) for item in items]
    benchmark = build_benchmark(CRITERION, criterion, labelled_drafts(drafts, [Label(**one) for one in labels]), tuning)
    tuning_models = TuningModels(models, None, Budget(lambda: 64), background=False)
    examiner, reflector = (
        Examiner(tuning_models),
        Reflector(tuning_models.reflector, criterion, tuning, reasons=True),
    )
    rubric = best = configured_rubrics(settings, models.judge_models())[CRITERION]
    best_score = -1
    for number in range(tuning.rounds + 1):
        train = await examiner.answers(rubric, benchmark.split("train"), reasons=True)
        validation = await examiner.answers(rubric, benchmark.split("validation"), reasons=True)
        if (score := Scoring(list(validation), reasons=True).total(validation)) > best_score:
            best, best_score = rubric, score
        found = figures(validation)
        cleared = all(found[name].value >= getattr(tuning, name) for name in (*METRICS[:2], "reasoning_agreement"))
        focus = {example: answer for example, answer in train.items() if not answer.is_right(example)}
        if cleared or not focus or number == tuning.rounds:
            break
        try:
            rubric = reflector.edited(rubric, await reflector.propose(rubric, focus, [], number), list(focus))
        except BadEdit:
            continue
    found = figures(await examiner.answers(best, benchmark.split("test"), reasons=True))
    await models.close()
    return {name: found[name].value for name in METRICS}


def distinct(calls):
    return len({hashlib.sha256(json.dumps(call.body).encode()).digest() for call in calls})


async def compare(count, seed, reflector):
    """For each arm, its figures on test and its calls."""
    items, labels = blind_spots.labelled(count, seed)
    arms = {}
    with tempfile.TemporaryDirectory() as folder:
        server = ScriptedModel(lambda call: blind_spots.script(call, edit=reflector))
        async with server.serving() as model, Site(folder, None, model.url) as site:
            # Every blind spot must be mended before a run may stop, so that all arms aim at the same test score.
            site.configure(tuning={"specificity": 1, "reasoning_agreement": 1})
            files = ("--items", site.write("items.jsonl", items), "--labels", site.write("labels.jsonl", labels))
            for arm, options in (("Vanilla", ["--vanilla"]), ("RART", [])):
                model.calls.clear()
                finished = await site.run("tune", *files, "--json", "--fresh", *options)
                assert finished.code == 0, finished.err
                result = finished.json["criteria"][CRITERION]
                arms["Starting rubric"] = {name: result["before"][name]["value"] for name in METRICS} | {"calls": 0}
                arms[arm] = {name: result["after"][name]["value"] for name in METRICS} | {"calls": len(model.calls)}
            model.calls.clear()
            found = await plain_loop(site.settings, items, labels)
            arms["The paper's loop"] = found | {"calls": len(model.calls)}
            arms["The paper's loop, repeated calls not counted"] = found | {"calls": distinct(model.calls)}
    return arms


def three_rules_at_once(call):
    seen = filter(None, map(blind_spots.flaw_in, call.tagged("text")))
    return blind_spots.edit([blind_spots.rule_for(flaw) for flaw in dict.fromkeys(seen)][:3])


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=900)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--three-rules", action="store_true", help="the reflector mends three blind spots a round")
    args = parser.parse_args()
    runs = defaultdict(list)
    for seed in range(args.seeds):
        reflector = three_rules_at_once if args.three_rules else blind_spots.reflector
        for arm, result in (await compare(args.items, seed, reflector)).items():
            runs[arm].append(result)
    print(f"Scripted judge, {args.items} simulated items, mean of {args.seeds} seeds\n")
    print("| Arm | Specificity | Recall | Right-reason recall | Model calls |\n| --- | --- | --- | --- | --- |")
    for arm, results in runs.items():
        means = [statistics.mean(result[name] for result in results) for name in (*METRICS, "calls")]
        print(f"| {arm} | {means[0]:.2f} | {means[1]:.2f} | {means[2]:.2f} | {means[3]:,.0f} |")


if __name__ == "__main__":
    asyncio.run(main())
