"""[pairwise]: judging one text against another."""

from pydantic import Field

from schemas.pairs import RERUNS
from schemas.settings.section import Section


class PairwiseSettings(Section):
    guideline: str = Field(
        "Prefer the text that does what the input asks, truthfully and clearly. A false claim outweighs good style.",
        min_length=1,
    )
    reruns: int = Field(0, ge=0, le=RERUNS)
    votes_per_pair: int = Field(3, ge=1, le=100)
