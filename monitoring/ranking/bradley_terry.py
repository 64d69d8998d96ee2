"""Bradley–Terry (1952): P(i beats j) = sᵢ / (sᵢ + sⱼ), fitted by Newton's method on the table of wins.

Intervals come from the cluster-robust sandwich (Liang and Zeger, 1986), which needs one pass over the votes where a
bootstrap needs hundreds, and which knows that votes on one pair, or on one input, tend to agree.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from monitoring.ranking.meetings import Meetings, components
from monitoring.ranking.table import WIN, VoteTable
from monitoring.statistics.estimate import Floats, Z

MEAN = 1000
SCALE = 400 / math.log(10)
"""Rating points for one unit of log strength."""
ENOUGH_INPUTS = 30
"""With fewer, how much inputs differ cannot be estimated."""

_IMAGINED_GAMES = 2
"""Even games that each generator adds to the variance alone, so that a few ties or a clean sweep claim no certainty."""


class Ratings(NamedTuple):
    rating: Floats
    margin: Floats
    """Half the width of the 95% interval."""


def bradley_terry(votes: VoteTable, meetings: Meetings) -> Ratings:
    """400·log10(strength), with a mean of 1000 in each group."""
    score = meetings.score + conceded(meetings)
    games, size = score + score.T, len(score)
    strength, inverse = np.zeros(size), np.zeros((size, size))
    for members in meetings.groups():
        block = np.ix_(members, members)
        strength[members] = _fit(score[block])
        inverse[block] = np.linalg.inv(_information(games[block], strength[members])) - 1 / len(members)

    share = games / np.maximum(games.sum(1, keepdims=True), 1)
    imagined = _laplacian((share + share.T) / 2) * _IMAGINED_GAMES / 4
    residual = votes.points / WIN - _chance(strength[votes.a] - strength[votes.b])
    spreads = [_spread_by_pair(votes, residual)]
    if np.count_nonzero(np.bincount(votes.input + 1)[1:]) >= ENOUGH_INPUTS:
        spreads.append(_spread_by_input(votes, residual))
    variances = [((inverse @ (spread + imagined)) * inverse).sum(1) for spread in spreads]
    return Ratings(MEAN + SCALE * strength, Z * SCALE * np.sqrt(np.max(variances, axis=0).clip(0)))


def conceded(meetings: Meetings) -> Floats:
    """Imagined wins that make the fit finite; none where it already is (Ford, 1957).

    Where a set of generators never lost or tied against another, it concedes half a game in all.
    """
    score = meetings.score
    tier = components(score > 0)
    sweeps = np.where(tier[:, None] != tier, score, 0)
    swept = np.bincount(tier, sweeps.sum(0) + sweeps.sum(1))[tier]
    imagined: Floats = (sweeps / 2 / np.maximum.outer(swept, swept).clip(1)).T
    return imagined


def _fit(score: Floats) -> Floats:
    games, strength = score + score.T, np.zeros(len(score))
    fit = _log_likelihood(score, strength)
    for _ in range(200):
        gradient = (score - games * _chance(strength[:, None] - strength)).sum(1)
        step = np.linalg.solve(_information(games, strength), gradient)
        if np.abs(step).max() < 1e-11:
            break
        # Far from the optimum a whole step can overshoot. The slack is rounding error.
        while (better := _log_likelihood(score, strength + step)) < fit - 1e-12 * abs(fit):
            step /= 2
        strength, fit = strength + step, better
    return strength - float(strength.mean())


def _chance(lead: Floats) -> Floats:
    return np.asarray(expit(lead))


def _log_likelihood(score: Floats, strength: Floats) -> float:
    return float(-(score * np.logaddexp(0, strength - strength[:, None])).sum())


def _information(games: Floats, strength: Floats) -> Floats:
    """Fisher's, plus a constant that holds the mean still and so makes it invertible."""
    chance = _chance(strength[:, None] - strength)
    return _laplacian(games * chance * chance.T) + 1 / len(strength)


def _laplacian(weights: Floats) -> Floats:
    return np.asarray(np.diag(weights.sum(1)) - weights)


def _spread_by_pair(votes: VoteTable, residual: Floats) -> Floats:
    """The covariance of the gradient if pairs are independent. Each moves just its own two generators."""
    size = len(votes.models)
    squares = residual * np.bincount(votes.pair, residual)[votes.pair]
    table = np.bincount(votes.a * size + votes.b, squares, size * size).astype(float).reshape(size, size)
    return _laplacian(table + table.T)


def _spread_by_input(votes: VoteTable, residual: Floats) -> Floats:
    """The same if only inputs are. A pair whose input is unknown stands for one."""
    cluster = np.where(votes.input >= 0, votes.input, votes.input.max() + 1 + votes.pair)
    where = (np.r_[cluster, cluster], np.r_[votes.a, votes.b])
    parts = csr_array((np.r_[residual, -residual], where), shape=(cluster.max() + 1, len(votes.models)))
    return np.asarray((parts.T @ parts).toarray())
