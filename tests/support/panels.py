"""Simulated labels and verdicts, as the dicts that files and topics hold."""

import random

from jurat.files.labels import MarkFile
from monitoring.scorecard.report import Options, report
from monitoring.scorecard.scorecard import Scorecard
from schemas.gate import Verdict
from schemas.labels import Label

MARKS = ("pass", "fail")


def read_labels(path, columns=None):
    return list(MarkFile(Label, path, columns))


def read_verdicts(path):
    return list(MarkFile(Verdict, path))


def label(item_id, mark, rater="rater-1", **fields):
    return {"item_id": str(item_id), "criterion": "grounded", "rater": rater, "label": mark} | fields


def verdict(item_id, mark, judge="model-a", **fields):
    return {"item_id": str(item_id), "criterion": "grounded", "judge": judge, "label": mark} | fields


def panel(ids, *, misses=0.05, raters=3, said=None, **fields):
    """A third of the drafts are bad, and everyone errs on 5%, except that the judge `misses` that share of the bad."""
    labels, verdicts = [], []
    for item_id in ids:
        chance = random.Random(f"panel {item_id}").random
        bad = chance() < 1 / 3
        verdicts.append(verdict(item_id, MARKS[bad ^ (chance() < (misses if bad else 0.05))], **said or {}))
        labels += [label(item_id, MARKS[bad ^ (chance() < 0.05)], f"rater-{n + 1}", **fields) for n in range(raters)]
    return labels, verdicts


def guesses(items, marks=MARKS, seed=0):
    """Three raters and a judge who all answer at random."""
    choose = random.Random(seed).choice
    labels = [label(n, choose(marks), rater) for n in range(items) for rater in "abc"]
    return labels, [verdict(n, choose(marks)) for n in range(items)]


def scorecard_of(*parts, **options):
    """Each part is labels and verdicts."""
    scorecard = Scorecard(**options)
    for labels, verdicts in parts:
        for fields in labels:
            scorecard.add_label(Label(**fields))
        for fields in verdicts:
            scorecard.add_verdict(Verdict(**fields))
    return scorecard


def report_json(*arguments):
    return report(*arguments).model_dump(mode="json")


def section(*parts, **options):
    return report_json(scorecard_of(*parts), (), Options(**options))["criteria"]["grounded"]


def judged(*parts, **options):
    return section(*parts, **options)["judges"]["model-a"]


def decision(item_id, outcome, **fields):
    """As the gate would write it, with one revision unless the first draft was served."""
    marks = {"served": ["pass"], "revised": ["fail", "pass"], "dropped": ["fail", "fail"]}[outcome]
    attempts = [
        {
            "attempt": n,
            "text": f"Draft {n} of {item_id}.",
            "author": None,
            "verdicts": [verdict(item_id, mark, "scripted", attempt=n, rubric_version=1)],
            "failed": ["grounded"] * (mark == "fail"),
        }
        for n, mark in enumerate(marks)
    ]
    text = None if outcome == "dropped" else attempts[-1]["text"]
    return {"id": str(item_id), "outcome": outcome, "text": text, "attempts": attempts} | fields
