"""Simulated comparisons between the generators."""

import random
from collections.abc import Iterator

from jurat.example.simulation import GENERATORS, JUDGE, RATERS
from jurat.example.simulation.texts import Text
from schemas.pairs import Choice, Order, Pair, RaterKind, Vote

_ORDERS: tuple[Order, ...] = ("ab", "ba")
_WHIMS = 0.12


def simulated_pairs(dice: random.Random, count: int) -> Iterator[tuple[Pair, list[Vote]]]:
    """Pairs of different texts. Each voter prefers the one with fewer flaws, except on a whim."""
    number = 0
    while number < count:
        models, films = dice.sample(list(GENERATORS), 2), Text.invent(dice)
        a, b = (films.written(dice, GENERATORS[model]) for model in models)
        if a.words == b.words:
            continue
        number += 1
        pair = Pair(
            id=f"simulated-pair-{number}",
            prompt=f"Say in one sentence why someone who watched {films.watched} might like {films.recommended}.",
            context=films.context,
            a=a.words,
            b=b.words,
            model_a=models[0],
            model_b=models[1],
        )
        voters: list[tuple[str, RaterKind, Order]] = [(JUDGE, "judge", order) for order in _ORDERS]
        voters += [(rater, "person", dice.choice(_ORDERS)) for rater in RATERS[:2]]
        lead = len(b.flaws) - len(a.flaws)
        yield (
            pair,
            [
                pair.vote(order, _choice(dice, lead if order == "ab" else -lead), rater=rater, rater_kind=kind)
                for rater, kind, order in voters
            ],
        )


def _choice(dice: random.Random, first_leads: int) -> Choice:
    if dice.random() < _WHIMS:
        first_leads = dice.choice((-1, 0, 1))
    return "first" if first_leads > 0 else "second" if first_leads < 0 else "tie"
