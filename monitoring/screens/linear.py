"""Scoring a draft with a fitted linear model. The gate runs this, so it imports neither numpy nor scipy."""

import base64
import math
from array import array
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from schemas.screens import LinearModel


class Features(NamedTuple):
    """What a model reads of one draft: named numbers, and the buckets of its hashed words."""

    signals: Mapping[str, float]
    words: frozenset[int] = frozenset()


def score(model: LinearModel, features: Features) -> float | None:
    """The log-odds of a pass. None if a signal that the model needs is absent or not finite: nothing is guessed."""
    total = model.bias
    for name, term in model.signals.items():
        value = features.signals.get(name, math.nan)
        if not math.isfinite(value):
            return None
        total += term.weight * min(max(value, term.low), term.high)
    if model.words and features.words:
        weights = word_weights(model.words.buckets)
        total += model.words.unit * sum(weights[word] for word in features.words) / math.sqrt(len(features.words))
    return total


def probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def probability_signals(chance: float, name: str = "pass") -> dict[str, float]:
    """A model's probability of a pass as signals. Its log-odds let a fit tell 0.99 from 0.9. A verdict is 1 or 0."""
    held = min(max(chance, 0.005), 0.995)
    return {name: chance, f"{name}_log_odds": math.log(held / (1 - held))}


@lru_cache(maxsize=256)
def word_weights(buckets: str) -> Sequence[int]:
    """In units of the model's `unit`, from -127 to 127."""
    return array("b", base64.b64decode(buckets))
