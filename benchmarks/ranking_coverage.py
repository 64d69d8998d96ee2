"""How often a 95% interval holds the true rating, on simulated votes: python -m benchmarks.ranking_coverage"""

from typing import NamedTuple

import numpy as np

from monitoring.ranking.bradley_terry import MEAN, SCALE, bradley_terry
from monitoring.ranking.meetings import Meetings
from monitoring.ranking.online import elo
from monitoring.ranking.table import VoteTable, tabulate
from monitoring.statistics.estimate import Floats
from schemas.pairs import Ballots


class Design(NamedTuple):
    generators: int
    pairs: int
    ties: float = 0
    """The share of votes that are ties, between equals."""
    raters: int = 1
    """Votes on each pair. Each follows the pair's own winner 70% of the time, and is otherwise drawn afresh."""
    inputs: int = 0
    """If any, a generator has one text for each, whose luck is the same in all its pairs."""


DESIGNS = {
    "2 generators, 10 votes": Design(2, 10),
    "5 generators, 50 votes": Design(5, 50),
    "20 generators, 200 votes": Design(20, 200),
    "10 generators, 2,000 votes": Design(10, 2000),
    "The same, many ties": Design(10, 2000, ties=0.4),
    "10 generators, 400 pairs, 5 like-minded raters on each": Design(10, 400, raters=5),
    "10 generators, 2,000 pairs of texts for 50 inputs": Design(10, 2000, inputs=50),
}


def simulate(design: Design, random: np.random.Generator) -> tuple[VoteTable, Floats]:
    """Votes, and the true ratings of the generators in them."""
    strength = random.normal(0, 0.6, design.generators)
    a = random.integers(design.generators, size=design.pairs)
    b = (a + random.integers(1, design.generators, size=design.pairs)) % design.generators
    chance = 1 / (1 + np.exp(strength[b] - strength[a]))
    # Ties take equally from wins and losses, which leaves the expected score as it was.
    half_tie = design.ties * np.minimum(chance, 1 - chance)
    input = random.integers(max(design.inputs, 1), size=design.pairs)
    luck = random.random(design.pairs)
    if design.inputs:
        # The difference of two Gumbel draws is logistic, so each pair still follows Bradley–Terry.
        text = random.gumbel(size=(design.inputs, design.generators))
        luck = 1 / (1 + np.exp(text[input, a] - text[input, b]))
    model_a, model_b, pair_id, input_id = (list(map(str, each)) for each in (a, b, range(design.pairs), input))
    ballots = []
    for rater in range(design.raters):
        own = np.where(random.random(design.pairs) < 0.7, luck, random.random(design.pairs))
        winners = np.select([own < chance - half_tie, own < chance + half_tie], ["a", "tie"], "b").tolist()
        ballots.append(Ballots(model_a, model_b, winners, [f"r{rater}"] * len(a), pair_id=pair_id, input_id=input_id))
    votes = tabulate(ballots)
    truth = strength[[int(name) for name in votes.models]]
    return votes, MEAN + SCALE * (truth - truth.mean())


def coverage(design: Design, runs: int) -> tuple[float, float]:
    """Of Bradley–Terry's intervals, and of Elo's."""
    random, held = np.random.default_rng(1), []
    for _ in range(runs):
        votes, truth = simulate(design, random)
        fits = (bradley_terry(votes, Meetings.of(votes)), elo(votes))
        held.append([np.mean(np.abs(rating - truth) <= margin) for rating, margin in fits])
    of_bradley_terry, of_elo = np.mean(held, axis=0)
    return of_bradley_terry, of_elo


def main() -> None:
    print("| Simulated votes, 400 runs | Bradley–Terry | Elo |\n| --- | --- | --- |")
    for name, design in DESIGNS.items():
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in coverage(design, 400))} |", flush=True)


if __name__ == "__main__":
    main()
