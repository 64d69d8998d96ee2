"""A figure with its 95% interval.

Plain shares get Wilson's interval. Everything else gets a Bayesian bootstrap (Rubin, 1981) over items, with a prior
of about two items, so that a sample with no disagreement does not claim certainty.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemas.estimate import Estimate as Estimate

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

Z = 1.959963984540054
_DRAWS = 2000
_FLIPS = 19_999
_MOST_KINDS = 400


def bounded(value: float, low: float, high: float, n: int) -> Estimate:
    """Rounded, so that the order in which weights were added up does not show."""
    value, low, high = (round(float(number), 12) + 0.0 for number in (value, low, high))
    return Estimate(value, min(low, value), max(high, value), n)


def wilson(share: Any, n: Any, z: float = Z) -> tuple[Any, Any]:
    centre = share + z * z / (2 * n)
    reach = z * np.sqrt(share * (1 - share) / n + z * z / (4 * n * n))
    return (centre - reach) / (1 + z * z / n), (centre + reach) / (1 + z * z / n)


def proportion(hits: int, n: int) -> Estimate:
    return bounded(hits / n, *wilson(hits / n, n), n) if n else Estimate()


def share(hits: Bools, weights: Floats) -> Estimate:
    """The weighted share of items that are hits."""
    if not len(hits) or weights.min() == weights.max():
        return proportion(int(hits.sum()), len(hits))
    # An outcome that was never seen may be hiding among the items that stand for the most.
    totals = resample(hits.astype(np.int64), weights, lambda kinds: np.eye(2)[kinds], np.eye(2) * typical(weights))
    return summarise(totals[:, 1] / totals.sum(1), len(hits))


def paired_difference(before: Sequence[bool], after: Sequence[bool]) -> Estimate:
    """How much the share of True rose, on the same items."""
    change = np.array(after, dtype=np.int64) - np.array(before, dtype=np.int64)
    features = np.array([[1.0, -1], [1, 0], [1, 1]])
    totals = resample(change + 1, np.ones(len(change)), lambda kinds: features[kinds], features, 1.5)
    return summarise(ratio(totals[:, 1], totals[:, 0]), len(change))


def sign_test(worse: int, better: int) -> float:
    """The chance of at least this many changes for the worse, if a change were as likely to go either way."""
    changes = worse + better
    return sum(math.comb(changes, count) for count in range(better + 1)) / (1 << changes)


def sign_flip_test(differences: Floats) -> float:
    """The chance of a sum at least this high, if each paired difference were as likely to have the other sign.

    This is Fisher's randomisation test, one-sided, from seeded draws.
    """
    sizes, counts = np.unique(np.abs(differences).round(12), return_counts=True)
    positive = np.random.default_rng(0).binomial(counts, 0.5, (_FLIPS, len(counts)))
    as_high = (2 * positive - counts) @ sizes >= differences.sum() - 1e-9
    return (1 + int(as_high.sum())) / (1 + _FLIPS)


def typical(weights: Floats) -> float:
    """The weight of the item that stands for a random member of the population, where the mean weight is 1."""
    return float((weights**2).mean() / weights.mean() ** 2) if len(weights) else 1.0


def resample(
    kinds: Ints, weights: Floats, describe: Callable[[Ints], Floats], prior: Floats, strength: float | None = None
) -> Floats:
    """The weighted totals of the items' features: as observed in row 0, and as they might have been in the rest.

    Items of one kind have the same features, which `describe` gives, a row for each kind. Each row of `prior` is an
    imagined item, and together they count as `strength` items: half an item each by default. The mean weight is 1.
    """
    if not len(kinds):
        return np.zeros((1, prior.shape[1]))
    weights = weights / weights.mean()
    seen, kind = np.unique(kinds, return_inverse=True)
    features = describe(seen)
    if len(seen) > _MOST_KINDS:
        # To bound the work, items are summed into random groups of equal size. Resampling the groups gives about
        # the same variance as resampling the items. They are sorted first, so that their order changes no interval.
        groups = np.zeros((_MOST_KINDS, features.shape[1]))
        order = np.lexsort((weights, kind))
        group = np.random.default_rng(0).permutation(len(kinds)) % _MOST_KINDS
        np.add.at(groups, group, (features[kind] * weights[:, None])[order])
        features, shape = groups, np.ones(_MOST_KINDS)
    else:
        # The sum of a kind's exponential weights, as one gamma with the same mean and variance.
        total, squares = np.bincount(kind, weights), np.bincount(kind, weights**2)
        features, shape = features * (squares / total)[:, None], np.round(total**2 / squares, 9)
    imagined = np.full(len(prior), 0.5 if strength is None else strength / len(prior))
    draws = np.array([_gammas(seed, one) for seed, one in enumerate([*imagined.tolist(), *shape.tolist()])])
    return np.hstack([(shape @ features)[:, None], np.vstack([prior, features]).T @ draws]).T


@lru_cache(maxsize=1024)
def _gammas(seed: int, shape: float) -> Floats:
    """Seeded, so that the same labels give the same interval. Small counts recur all through a report."""
    return np.random.default_rng(seed).standard_gamma(shape, _DRAWS)


def ratio(above: Floats, below: Floats) -> Floats:
    """NaN where `below` is nothing."""
    return above / np.where(below > 1e-12, below, np.nan)


def summarise(values: Floats, n: int) -> Estimate:
    """The estimate from a statistic of each row of `resample`."""
    draws = np.sort(values[1:][np.isfinite(values[1:])])
    if not math.isfinite(values[0]) or not len(draws):
        return Estimate(n=n)
    tail = len(draws) // 40
    return bounded(values[0], draws[tail], draws[-1 - tail], n)
