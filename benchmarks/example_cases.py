"""A chat model's three jobs in the example, through the gate's own prompts: the parts of real_model that need no data.

Replies are kept in data_dir, so a second run asks only what has changed.
"""

import asyncio
import re
import sys
import tomllib
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from pathlib import Path

import psutil

from jurat.cli.connect import open_models
from jurat.example import CONFIG
from schemas.errors import ModelError
from schemas.gate import Attempt, Critique, Explanation, Verdict
from schemas.settings import load_settings
from workers.gate.reviser import revise
from workers.gate.same_job import repeats, same_job_rubric
from workers.judges.chat import ChatJudge
from workers.judges.probability import ProbabilityJudge
from workers.judges.protocol import Subject
from workers.rubrics.configured import configured_rubrics
from workers.views.reply_cache import ReplyCache

CASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
EXAMPLE = load_settings(CONFIG)
LABELS = ("pass", "fail")


def _server_seconds():
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


@asynccontextmanager
async def _measured(role, rows):
    """The role's model and the `Models` it is from. Adds its name to `rows`, and the embedded server's CPU time."""
    settings = load_settings()
    async with open_models(settings, [role]) as models:
        with closing(ReplyCache(settings, "benchmark")) as cache:
            model, before = replace(models.role(role), cache=cache), _server_seconds()
            yield model, models
        rows.append(("Model", model.name))
        if model.usage.calls and before:
            rows.append(("CPU-seconds a call", f"{(_server_seconds() - before) / model.usage.calls:.1f}"))


async def _score(name, model, rubric, subjects):
    """Rows for how many of the subjects of each label got it. No verdict counts as a wrong one."""
    judge = (ChatJudge if model.settings.api == "chat" else ProbabilityJudge)(model, rubric)

    async def is_right(subject, label):
        try:
            said, reason = (judgment := await judge(subject)).label, judgment.reason
        except ModelError as error:
            said, reason = "no verdict", str(error)
        print(f"{'right' if said == label else 'WRONG'} {said}: {subject.text} | {reason[:160]}", file=sys.stderr)
        return said == label

    rows = []
    for label, meaning in zip(LABELS, ("good texts kept", "bad texts caught"), strict=True):
        # The first call goes alone, so that the rest find the rubric in the server's prefix cache.
        hits = [await is_right(subjects[label][0], label)]
        hits += await asyncio.gather(*(is_right(each, label) for each in subjects[label][1:]))
        rows.append((f"{name}: {meaning}", f"{sum(hits)} of {len(hits)}"))
    return rows


async def verdicts(args):
    rows = []
    async with _measured("judge", rows) as (model, models):
        rubrics = configured_rubrics(EXAMPLE, models.judge_models())
        for name, texts in CASES["verdicts"].items():
            rows += await _score(name, model, rubrics[name], {label: [*map(Subject, texts[label])] for label in LABELS})
    return rows


async def same_job(args):
    rows = []
    subjects = {
        label: [
            Subject(text, original=case["original"]) for case in CASES["same_job"][args.split] for text in case[label]
        ]
        for label in LABELS
    }
    async with _measured("judge", rows) as (model, models):
        rows += await _score(args.split, model, same_job_rubric({}, models), subjects)
    return rows


async def revisions(args):
    async def qualities(case):
        text, criterion = case["text"], case["criterion"]
        reason = case.get("reason", f'The context does not support "{text}"')
        verdict = Verdict(item_id="a", criterion=criterion, judge="example", label="fail", reason=reason)
        attempts = [Attempt(attempt=0, text=text, author=None, verdicts=[verdict], failed=[criterion])]
        explanation = Explanation(id="a", text=text, context={key: case[key] for key in ("watched", "recommended")})
        new = (
            await revise(model, Critique(explanation=explanation, attempts=attempts), rubrics, EXAMPLE.gate)
        ).revision
        found = {
            "Not a repeat": not repeats(new, attempts),
            "Mended": bool(re.search(case["needs"], new, re.I)) and not re.search(case.get("flaw", "(?!)"), new, re.I),
            "Still names the film": case["recommended"]["title"] in new,
        }
        print(f"{'right' if all(found.values()) else 'WRONG'} {text} | {new}", file=sys.stderr)
        return found | {"All three": all(found.values())}

    rows, (first, *rest) = [], CASES["revisions"]
    async with _measured("generator", rows) as (model, models):
        rubrics = configured_rubrics(EXAMPLE, models.judge_models())
        results = [await qualities(first), *await asyncio.gather(*map(qualities, rest))]
        rows += [(name, f"{sum(each[name] for each in results)} of {len(results)}") for name in results[0]]
    return rows
