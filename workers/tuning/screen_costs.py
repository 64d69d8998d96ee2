"""What one call to the judge and to each screen costs, measured on a few drafts."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import orjson

from schemas.errors import ModelError
from schemas.gate import fingerprint
from schemas.labels import Item
from schemas.rubrics import Rubric
from workers.judges.build import build_judge
from workers.judges.protocol import subject_of
from workers.model.usage import Usage
from workers.tuning.examiner import TuningModels

PROBES = 16
_SCREEN_TOKEN_SHARE = 0.1
"""With no prices, what a token of a screen's model is taken to cost, as a share of one of the judge's."""


class Costs(NamedTuple):
    """For one draft: in money if `priced`, and else in calls to the judge. The checker and `learned` are free."""

    priced: bool
    judge: float
    screens: dict[str, float]


class _Call(NamedTuple):
    cost: float = 0
    tokens: float = 0


async def measure_costs(
    judge: Rubric, screens: Mapping[str, Rubric], names: Sequence[str], items: Sequence[Item], models: TuningModels
) -> Costs:
    """A verdict does not record its tokens, and a cached reply has none. So drafts of all lengths are asked anew."""
    by_length = await asyncio.to_thread(sorted, items, key=lambda item: len(subject_of(item).shown(judge.sees)))
    count = min(PROBES, len(items))
    probes = [by_length[(2 * place + 1) * len(items) // (2 * count)] for place in range(count)]
    own = await _mean_call(judge, probes, models)
    costs = dict.fromkeys(names, 0.0)
    for name, screen in screens.items():
        if screen.api != "checker":
            call = await _mean_call(screen, probes, models)
            relative = call.tokens / own.tokens if own.tokens and call.tokens else 1
            costs[name] = call.cost if own.cost else _SCREEN_TOKEN_SHARE * relative
    return Costs(bool(own.cost), own.cost or 1, costs)


async def _mean_call(rubric: Rubric, items: Sequence[Item], models: TuningModels) -> _Call:
    """The result is cached with the replies, so that a run that is repeated pays for no call."""
    if rubric.api == "checker":
        return _Call()
    cache = {} if models.cache is None else models.cache
    key = f"cost {fingerprint(rubric.model_dump_json(), [item.fingerprint for item in items])}".encode()
    if key in cache:
        return _Call(*orjson.loads(cache[key]))
    replies: dict[bytes, str] = {}
    calls = []

    async def ask(item: Item) -> None:
        usage = Usage()
        judge = build_judge(
            rubric,
            models.models,
            lambda model: replace(model, cache=replies, usage=usage, background=models.background),
        )
        async with models.budget.slot():
            with suppress(ModelError):
                await judge(subject_of(item))
            models.budget.usage.add(usage)
        if usage.calls:
            calls.append(_Call(usage.cost, usage.prompt_tokens + usage.completion_tokens))

    failures = await asyncio.gather(*map(ask, items), return_exceptions=True)
    cache.update(replies)
    for failure in filter(None, failures):
        raise failure
    mean = _Call(*(sum(each) / len(calls) for each in zip(*calls, strict=True)))
    cache[key] = orjson.dumps(list(mean)).decode()
    return mean
