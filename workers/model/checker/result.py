"""Joins the model's scores of each sentence into one opinion of the text."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from monitoring.screens.linear import probability

# A sentence's support is the model's log-odds of entailment, plus this bias, less this much for each word that the
# context lacks. The model alone doubts too many paraphrases, and overlooks a detail added to a sentence that is right.
SUPPORT_BIAS = 1.5
NEW_WORD_COST = 0.5

_QUOTED_SENTENCES = 3
_QUOTED_CHARS = 300
_LEAST_CHANCE = 1e-4


class Scores(NamedTuple):
    """The model's probabilities for one sentence. A model of two classes has none for contradiction."""

    entailed: float
    contradicted: float | None


class Claim(NamedTuple):
    """One sentence of the text, and how many of its words the context lacks."""

    sentence: str
    scores: Scores
    new_words: int

    @property
    def entailment(self) -> float:
        """In log-odds, which tell 0.99 from 0.9."""
        held = min(max(self.scores.entailed, _LEAST_CHANCE), 1 - _LEAST_CHANCE)
        return math.log(held / (1 - held))

    @property
    def support(self) -> float:
        """The log-odds that the context supports the sentence."""
        return self.entailment + SUPPORT_BIAS - NEW_WORD_COST * self.new_words


class Checked(NamedTuple):
    probability: float
    """Of a pass, for use with no labels: the support of the weakest sentence. Above one half is a pass."""
    signals: dict[str, float]
    """Numbers for a logistic regression to join. One model always gives the same names."""
    reason: str
    """Quotes the weakest sentences even after a pass, because a fitted cut may fail the text."""


def summarise(claims: Sequence[Claim], overlap: Mapping[str, float]) -> Checked:
    weakest = sorted(claims, key=lambda claim: claim.support)
    unsupported = [claim for claim in weakest if claim.support <= 0]
    signals = {
        "lowest_support": weakest[0].support,
        "lowest_entailment": min(claim.entailment for claim in claims),
        "mean_entailment": fmean(claim.entailment for claim in claims),
        "unsupported_share": len(unsupported) / len(claims),
        **overlap,
    }
    if contradictions := [claim.scores.contradicted for claim in claims if claim.scores.contradicted is not None]:
        signals["highest_contradiction"] = max(contradictions)
    return Checked(probability(weakest[0].support), signals, _reason(unsupported, weakest[0]))


def _reason(unsupported: Sequence[Claim], weakest: Claim) -> str:
    if not unsupported:
        return f"The sentence that the context supports least is {_quoted(weakest)}"
    faults = list(map(_fault, unsupported[:_QUOTED_SENTENCES]))
    if others := len(unsupported) - len(faults):
        faults.append(f"It does not support {others} more of the sentences either.")
    return "\n".join(faults)


def _fault(claim: Claim) -> str:
    verb = "contradicts" if (claim.scores.contradicted or 0) > 0.5 else "does not support"
    return f"The context {verb} {_quoted(claim)}"


def _quoted(claim: Claim) -> str:
    return f'"{claim.sentence[:_QUOTED_CHARS]}{"…" * (len(claim.sentence) > _QUOTED_CHARS)}"'
