"""[review]: how review rounds are drawn."""

from typing import Literal

from pydantic import Field

from schemas.settings.section import Section

MOST_ITEMS = 5000
"""In one round, which must fit in one record."""


class Shares(Section):
    """Each outcome's part of a round. A stratum that is too small passes its part on."""

    served: float = Field(0.4, gt=0)
    revised: float = Field(0.2, gt=0)
    dropped: float = Field(0.4, gt=0)


class ReviewSettings(Section):
    every_days: float = Field(7, ge=0, le=3650)
    size: int = Field(300, ge=1, le=MOST_ITEMS)
    raters: int = Field(3, ge=1, le=100)
    shares: Shares = Shares()
    new_item_tilt: float = Field(2, ge=1, le=100)
    drafts: Literal["last", "all"] = "last"
    seed: int = Field(0, ge=0)
    low_confidence: float = Field(0.7, ge=0, le=1)
    low_confidence_size: int = Field(50, ge=0, le=MOST_ITEMS)
    assignment_minutes: float = Field(30, gt=0)
