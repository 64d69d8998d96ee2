"""Two generators' texts for one input, and the votes on which is better."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field

from schemas import limits
from schemas.aliases import PromptText, with_own_names
from schemas.gate import fingerprint
from schemas.record import Name, Record

Winner = Literal["a", "b", "tie"]
Order = Literal["ab", "ba"]
RaterKind = Literal["person", "judge"]
Choice = Literal["first", "second", "tie"]

RERUNS = 5
REUSED_PAIR_ID = "the id already names another pair; submit new texts under a new id"

_MODEL_NAME = re.compile(
    r"(?<![^\W\d_])("
    r"(chat|instruct)?gpt|(code|tiny|o)?llama|qwen|deepseek|smollm|llm|^o\d-(mini|pro|preview)"
    # These are also people's names, so a version or a size must follow.
    r"|(palm|phi|falcon|gemini|gemma|grok|claude|mi[sx]tral)[-_ /]?"
    r"(v?\d+[a-z]*|pro|flash|opus|sonnet|haiku|instant|tiny|small|medium|large|nemo)"
    r"|(palm|falcon|gemini|gemma|grok|mi[sx]tral)(?=/)"
    r")(?![^\W\d_])",
    re.IGNORECASE,
)
"""Whole words only: Llamas and Gemma Proctor are people."""


def named_like_a_model(rater: str) -> bool:
    """Published votes seldom say which raters are judges, and pooling those with people would be wrong."""
    return _MODEL_NAME.search(rater) is not None


def _check_answer(text: str) -> str:
    if not limits.fits(text, limits.TEXT_BYTES):
        raise ValueError(f"is too large: over the size limit of {limits.TEXT_BYTES:,} bytes")
    return text


Answer = Annotated[str, AfterValidator(_check_answer)]
"""May be blank: a generator that wrote nothing should lose."""
Length = Annotated[int, Field(ge=0, le=2**31)]


class Vote(Record):
    """One person's or one judge's preference."""

    pair_id: Name | None = None
    model_a: Name
    model_b: Name
    winner: Winner = Field(description="Names the pair's own side, whichever was shown first.")
    rater: Name | None = None
    order: Order | None = Field(None, description="`ba` if b was shown first.")
    rater_kind: RaterKind | None = Field(None, description="If absent, a rater named like a model is a judge.")
    reason: str | None = None
    input_id: Name | None = Field(None, description="The same for all pairs that answer one input.")
    length_a: Length | None = Field(None, description="In characters.")
    length_b: Length | None = None
    rerun: int = Field(0, ge=0, le=RERUNS, description="How often this judge had flipped on the pair before.")

    @property
    def extra_length_a(self) -> int:
        return extra_length(self.length_a, self.length_b)


def extra_length(a: int | None, b: int | None) -> int:
    """How much longer a is than b; 0 if unknown."""
    return 0 if a is None or b is None else a - b


class Pair(Record):
    """Two texts to compare."""

    id: Name = Field(description="Names one pair. The same id with other texts is refused.")
    prompt: PromptText | None = Field(None, description="The input that both texts answer.")
    a: Answer
    b: Answer
    model_a: Name
    model_b: Name
    context: Any = Field(None, description="Any JSON: facts to judge both texts against.")

    @classmethod
    def admit_fields(cls, fields: Any) -> Self:
        return super().admit_fields(with_own_names(fields, cls.model_fields) if isinstance(fields, dict) else fields)

    def input_id(self) -> str | None:
        return fingerprint(self.prompt or "", self.context) if self.prompt or self.context is not None else None

    def fingerprint(self) -> str:
        return fingerprint(self.prompt or "", [self.id, self.a, self.b, self.model_a, self.model_b, self.context])

    def shown(self, order: Order) -> tuple[str, str]:
        return (self.a, self.b) if order == "ab" else (self.b, self.a)

    def vote(
        self,
        order: Order,
        choice: Choice,
        *,
        rater: str,
        rater_kind: RaterKind,
        reason: str | None = None,
        rerun: int = 0,
    ) -> Vote:
        """The vote of somebody who was shown the texts in `order`."""
        first_is_a = order == "ab"
        return Vote(
            pair_id=self.id,
            model_a=self.model_a,
            model_b=self.model_b,
            winner="tie" if choice == "tie" else "a" if (choice == "first") == first_is_a else "b",
            rater=rater,
            order=order,
            rater_kind=rater_kind,
            reason=reason,
            input_id=self.input_id(),
            length_a=len(self.a),
            length_b=len(self.b),
            rerun=rerun,
        )


class Ballots(NamedTuple):
    """What the statistics need of some votes, a column for each field. One that no vote has may be empty."""

    model_a: Sequence[str]
    model_b: Sequence[str]
    winner: Sequence[Winner]
    rater: Sequence[str | None] = ()
    rater_kind: Sequence[RaterKind | None] = ()
    pair_id: Sequence[str | None] = ()
    order: Sequence[Order | None] = ()
    input_id: Sequence[str | None] = ()
    extra_length_a: Sequence[int] = ()
    rerun: Sequence[int] = ()

    @classmethod
    def of(cls, votes: Sequence[Vote]) -> Self:
        return cls._make([getattr(vote, name) for vote in votes] for name in cls._fields)
