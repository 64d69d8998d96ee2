"""Cases near the line between pass and fail, written by a model and queued for people to label."""

import asyncio
import logging
import random
import secrets
from dataclasses import replace
from itertools import cycle
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from schemas.errors import Unavailable
from schemas.gate import Text, fingerprint
from schemas.labels import Item, Round, RoundItem
from schemas.rubrics import Rubric
from schemas.topics import Topic
from workers.model.faults import ModelError
from workers.model.prompt import Prompt, render
from workers.model.replies import ReplyFormat, text_field
from workers.monitor.following import follow_reviews, follow_traffic
from workers.rubrics import live_rubrics
from workers.runtime import Runtime
from workers.tuning.budget import Budget
from workers.tuning.case_ids import case_family
from workers.tuning.live import background_pace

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


async def synthesise(runtime: Runtime, criteria: list[str], count: int, raters: int, by: str) -> Round:
    """Up to `count` cases for each criterion. No label is published: which side a case was meant for is not kept."""
    rubrics, reviews = await runtime.shared(live_rubrics), await runtime.shared(follow_reviews)
    known = reviews.view.items()
    seeds = await _seeds(runtime, known, count)
    model = runtime.models.role("generator")
    model = replace(model.at(model.settings.temperature or _TEMPERATURE), cache=None, background=True)
    budget, errors = Budget(await runtime.shared(background_pace)), []

    async def write(rubric: Rubric, number: int, seed: Seed) -> Item | None:
        user = render("synthesis_user", context=seed.context, text=seed.text, number=number + 1, failing=number % 2)
        try:
            async with budget.slot():
                text = await model.ask(Prompt(render("synthesis_system", rubric=rubric), user), _CASE)
        except (ModelError, Unavailable) as error:
            errors.append(error)
            return None
        name = f"{case_family(seed.id)}-{fingerprint(text, seed.context)[:10]}"
        return Item(item_id=name, text=text, context=seed.context, generator=model.name, source="borderline")

    wanted = [write(rubrics[name], *each) for name in criteria for each in zip(range(count), cycle(seeds))]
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
    drawn = [RoundItem(item_id=item.item_id) for item in items]
    round = Round(id=f"cases-{secrets.token_hex(3)}", queue="synthesised", requested_by=by, raters=raters, items=drawn)
    await runtime.kafka.publish_all(Topic.ITEMS, items)
    await runtime.kafka.publish(Topic.ROUNDS, round)
    return round


async def _seeds(runtime: Runtime, known: list[Item], count: int) -> list[Seed]:
    """Recent traffic, then the benchmark's contexts. Its texts are never shown: a near copy could cross the splits."""
    traffic, labelled = await runtime.shared(follow_traffic), {item.item_id for item in known}
    recent = [decision for decision in traffic.view.recent(4 * count) if decision.id not in labelled]
    seeds = [Seed(decision.id, decision.context, decision.attempts[-1].text) for decision in recent]
    contexts = [
        Seed(item.item_id, item.context) for item in known if item.context is not None and item.source != "borderline"
    ]
    random.shuffle(seeds)
    random.shuffle(contexts)
    return (seeds + contexts)[:count] or [Seed("", None)]
