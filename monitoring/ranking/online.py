"""Ratings that take one vote at a time, and so depend on the votes' order."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from monitoring.ranking.bradley_terry import MEAN, SCALE, Ratings
from monitoring.ranking.table import LOSS, TIE, WIN, VoteTable
from monitoring.statistics.estimate import Z

K = 32
_ELO_DOUBT = 200
"""The standard deviation of a newcomer's true rating about 1000."""

MU, SIGMA = 25.0, 25 / 3
_BETA, _TAU, _DRAWS = SIGMA / 2, SIGMA / 100, 0.1
_DRAW_MARGIN = NormalDist().inv_cdf((1 + _DRAWS) / 2) * math.sqrt(2) * _BETA


def elo_game(a: float, b: float, score: float) -> tuple[float, float, float]:
    """The ratings after a scores 1, ½ or 0 (Elo, 1978), and what it was expected to score."""
    expected = 1 / (1 + 10 ** ((b - a) / 400))
    change = K * (score - expected)
    return a + change, b - change, expected


def elo(votes: VoteTable) -> Ratings:
    """The interval follows the error through each update: some is corrected, and the game's own luck is added."""
    rating, variance = [float(MEAN)] * len(votes.models), [float(_ELO_DOUBT**2)] * len(votes.models)
    for a, b, points in _games(votes):
        rating[a], rating[b], expected = elo_game(rating[a], rating[b], points / WIN)
        luck = expected * (1 - expected)
        pull = K * luck / SCALE
        kept, passed, added = (1 - pull) ** 2, pull * pull, K * K * luck
        of_a, of_b = variance[a], variance[b]
        variance[a], variance[b] = kept * of_a + passed * of_b + added, kept * of_b + passed * of_a + added
    return Ratings(np.array(rating), Z * np.sqrt(variance))


def trueskill(votes: VoteTable) -> Ratings:
    """The two-player update of Herbrich, Minka and Graepel (2006), which has a closed form."""
    mu, variance = [MU] * len(votes.models), [SIGMA**2] * len(votes.models)
    for a, b, points in _games(votes):
        if points == LOSS or (points == TIE and mu[a] < mu[b]):
            a, b = b, a
        of_a, of_b = variance[a] + _TAU**2, variance[b] + _TAU**2
        total = of_a + of_b + 2 * _BETA**2
        c = math.sqrt(total)
        v, w = (_drawn if points == TIE else _won)((mu[a] - mu[b]) / c, _DRAW_MARGIN / c)
        mu[a] += of_a / c * v
        mu[b] -= of_b / c * v
        variance[a], variance[b] = of_a * (1 - of_a / total * w), of_b * (1 - of_b / total * w)
    return Ratings(np.array(mu), Z * np.sqrt(variance))


def _games(votes: VoteTable) -> Iterator[tuple[int, int, int]]:
    return zip(votes.a.tolist(), votes.b.tolist(), votes.points.tolist(), strict=True)


def _won(lead: float, margin: float) -> tuple[float, float]:
    x = lead - margin
    mass = _cdf(x)
    v = _pdf(x) / mass if mass > 1e-300 else -x
    return v, v * (v + x)


def _drawn(lead: float, margin: float) -> tuple[float, float]:
    """`lead` is not negative, which keeps both limits in the tail where erfc is exact."""
    upper, lower = margin - lead, -margin - lead
    mass = _cdf(upper) - _cdf(lower)
    if mass < 1e-300:
        return upper, 1
    at_upper, at_lower = _pdf(upper), _pdf(lower)
    v = (at_lower - at_upper) / mass
    return v, v * v + (upper * at_upper - lower * at_lower) / mass


def _pdf(x: float) -> float:
    return math.exp(-x * x / 2) / math.sqrt(math.tau)


def _cdf(x: float) -> float:
    return math.erfc(-x / math.sqrt(2)) / 2
