"""What a rubric version carries so that cheap opinions may answer in the judge's place."""

import base64
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, FiniteFloat, model_validator

from schemas.record import Frozen, Name

WORD_BUCKETS = 2**14
"""Words are hashed to this many numbers, so each number stands for many words."""
LARGEST_ALLOWANCE = 0.25
MOST_SCREENS = 5
"""The work of a fit doubles with each screen, because subsets of them are compared."""
LEARNED = "learned"
"""The screen that needs no model: it reads the text's words, and how they overlap the context."""

Answer = Literal["pass", "fail", "unsure"]


def _check_buckets(encoded: str) -> str:
    if len(base64.b64decode(encoded, validate=True)) != WORD_BUCKETS:
        raise ValueError(f"must hold {WORD_BUCKETS:,} bytes, in base64")
    return encoded


class SignalWeight(Frozen):
    """A signal adds `weight` times its value to the score, once the value is held within the range seen in fitting."""

    weight: FiniteFloat
    low: FiniteFloat
    high: FiniteFloat


class WordWeights(Frozen):
    """A text adds its buckets' weights, divided by the square root of their number. No word is stored."""

    unit: FiniteFloat = Field(description="The weight that a byte of 1 stands for.")
    buckets: Annotated[str, AfterValidator(_check_buckets)] = Field(
        description="One signed byte for each bucket, in base64.", repr=False
    )


class LinearModel(Frozen):
    """A fitted logistic regression. Its score is the log-odds of a pass."""

    bias: FiniteFloat
    signals: dict[str, SignalWeight] = {}
    words: WordWeights | None = None


class Screens(Frozen):
    """The fitted screens of one criterion. A score between the two thresholds leaves the draft to the judge."""

    names: tuple[Name, ...] = Field(min_length=1, description="The screens to ask. One not worth its cost is absent.")
    model: LinearModel = Field(description="Joins the screens into one score. Its signals are named SCREEN/SIGNAL.")
    pass_above: FiniteFloat | None = Field(description="Null if the screens never pass a draft.")
    fail_below: FiniteFloat | None = Field(description="Null if the screens never fail a draft.")
    allowance: float = Field(
        gt=0,
        le=LARGEST_ALLOWANCE,
        description="The screens pass at most this share of the judge's fails, and fail at most this of its passes.",
    )
    audit_share: float = Field(gt=0, le=1, description="The share of all drafts that the judge is asked about anyway.")
    fail_share: float = Field(gt=0, lt=1, description="The share of drafts that the judge failed, when fitted.")

    @model_validator(mode="after")
    def _thresholds_in_order(self) -> Self:
        if self.pass_above is not None and self.fail_below is not None and self.fail_below > self.pass_above:
            raise ValueError("fail_below is higher than pass_above")
        return self
