"""Cases near the line between pass and fail, written by a model and queued for people to label."""

import asyncio
import logging
import random
import secrets
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from schemas.errors import ModelError, Unavailable
from schemas.gate import Text, fingerprint
from schemas.labels import Item, Round, RoundItem, case_family
from schemas.rubrics import Rubric
from schemas.topics import Topic
from workers.model.client import Model
from workers.model.prompt import Prompt, render
from workers.model.replies import ReplyFormat, text_field
from workers.review.live_scorecard import LiveScorecard
from workers.tuning.budget import Budget
from workers.tuning.pace import Pace
from workers.views.traffic import TrafficView

log = logging.getLogger(__name__)

_TEMPERATURE = 0.9
_TEXT = TypeAdapter(Text)
_CASE = ReplyFormat(
    "case", {"text": {"type": "string"}}, lambda fields: _TEXT.validate_python(text_field(fields, "text").strip())
)


class Seed(NamedTuple):
    id: str
    context: Any
    text: str | None = None


async def synthesise(
    live: LiveScorecard, model: Model, pace: Pace, rubrics: Sequence[Rubric], count: int, raters: int, by: str
) -> Round:
    """Up to `count` cases for each criterion. No label is published: which side a case was meant for is not kept."""
    await live.catch_up()
    known = live.reviews.view.items()
    seeds = _seeds(live.traffic.view, known, count)
    model = replace(model.at(model.settings.temperature or _TEMPERATURE), cache=None, background=True)
    budget, errors = Budget(pace), []

    async def write(rubric: Rubric, number: int, seed: Seed) -> Item | None:
        user = render(
            "tuning/synthesis_user", context=seed.context, text=seed.text, number=number + 1, failing=number % 2
        )
        try:
            async with budget.slot():
                text = await model.ask(Prompt(render("tuning/synthesis_system", rubric=rubric), user), _CASE)
        except (ModelError, Unavailable) as error:
            errors.append(error)
            return None
        name = f"{case_family(seed.id)}-{fingerprint(text, seed.context)[:10]}"
        return Item(item_id=name, text=text, context=seed.context, generator=model.name, source="borderline")

    wanted = [write(rubric, *each) for rubric in rubrics for each in zip(range(count), cycle(seeds))]
    log.info("%s is writing %d cases", model.name, len(wanted))
    seen = {fingerprint(item.text, item.context) for item in known}
    seen |= {fingerprint(seed.text, seed.context) for seed in seeds if seed.text}
    written = {item.item_id: item for item in await asyncio.gather(*wanted) if item}
    # In the order of their hashes, so that a case's place says nothing of the side that it was meant for.
    items = [item for _, item in sorted(written.items()) if fingerprint(item.text, item.context) not in seen]
    if not items:
        raise Unavailable(f"no case was written: {errors[0] if errors else 'the model only repeated known texts'}")
    if len(items) < len(wanted):
        log.warning("%d replies were errors, and %d were repeats", len(errors), len(wanted) - len(errors) - len(items))
    drawn = [RoundItem.of(item) for item in items]
    round = Round(id=f"cases-{secrets.token_hex(3)}", queue="synthesised", requested_by=by, raters=raters, items=drawn)
    await live.reviews.publish(Topic.ITEMS, items)
    await live.reviews.publish(Topic.ROUNDS, [round])
    return round


def _seeds(traffic: TrafficView, known: list[Item], count: int) -> list[Seed]:
    """Recent traffic, then the benchmark's contexts. Its texts are never shown: a near copy could cross the splits."""
    labelled = {item.item_id for item in known}
    recent = [decision for decision in traffic.recent(4 * count) if decision.id not in labelled]
    seeds = [Seed(decision.id, decision.context, decision.attempts[-1].text) for decision in recent]
    contexts = [
        Seed(item.item_id, item.context) for item in known if item.context is not None and item.source != "borderline"
    ]
    random.shuffle(seeds)
    random.shuffle(contexts)
    return (seeds + contexts)[:count] or [Seed("", None)]
