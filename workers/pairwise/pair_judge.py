"""The pairwise judge. It sees both orders of a pair, and never the generators' names."""

import asyncio
from dataclasses import replace
from typing import Any

from schemas import limits
from schemas.pairs import Choice, Order, Pair, Vote
from schemas.settings.pairwise import PairwiseSettings
from workers.model.client import Model
from workers.model.prompt import Prompt, render
from workers.model.replies import ReplyFormat, text_field

ORDERS: tuple[Order, ...] = ("ab", "ba")

_CHOICES: dict[str, Choice] = {"a": "first", "b": "second", "tie": "tie"}


def _read(fields: dict[str, Any]) -> tuple[Choice, str]:
    choice = _CHOICES.get(str(fields["winner"]).strip().lower())
    if choice is None:
        raise ValueError(f"its winner is not one of {', '.join(_CHOICES)}")
    return choice, limits.clip(text_field(fields, "reason"))


_FORMAT = ReplyFormat(
    "preference", {"reason": {"type": "string"}, "winner": {"type": "string", "enum": [*_CHOICES]}}, _read
)


def flipped(votes: list[Vote]) -> bool:
    """Whether the last run of a pair named two different winners."""
    return votes[-1].winner != votes[-2].winner


class PairJudge:
    def __init__(self, model: Model, settings: PairwiseSettings) -> None:
        self.model, self._uncached, self._reruns = model, replace(model, cache=None), settings.reruns
        self._system = render("pairwise/pairwise_system", guideline=settings.guideline)

    async def __call__(self, pair: Pair) -> list[Vote]:
        """A vote for each order, and two more for each rerun of a flip. If any call fails there are none."""
        votes = await self._run(pair, 0)
        for rerun in range(1, self._reruns + 1):
            if flipped(votes):
                votes += await self._run(pair, rerun)
        return votes

    async def _run(self, pair: Pair, rerun: int) -> list[Vote]:
        # One order's answer is paid for even if the other fails, so it is let finish and reach the cache.
        results = await asyncio.gather(*(self._vote(pair, order, rerun) for order in ORDERS), return_exceptions=True)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return [result for result in results if isinstance(result, Vote)]

    async def _vote(self, pair: Pair, order: Order, rerun: int) -> Vote:
        first, second = pair.shown(order)
        answer: tuple[Choice, str] = ("tie", "The texts are the same.")
        if first != second:
            user = render(
                "pairwise/pairwise_user", prompt=pair.prompt, context=pair.context, first=first, second=second
            )
            answer = await (self._uncached if rerun else self.model).ask(Prompt(self._system, user), _FORMAT)
        return pair.vote(order, answer[0], rater=self.model.name, rater_kind="judge", reason=answer[1], rerun=rerun)
