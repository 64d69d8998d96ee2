"""[tuning]: the benchmark's splits, the tuning loop, fitting screens, the retune job and shadow judging."""

from typing import Self

from pydantic import Field, model_validator

from schemas.screens import LARGEST_ALLOWANCE
from schemas.settings.section import Section


class TuningSettings(Section):
    validation_share: float = Field(0.25, gt=0, lt=1)
    test_share: float = Field(0.25, gt=0, lt=1)
    min_fails: int = Field(20, ge=1)
    min_passes: int = Field(20, ge=1)
    current_guideline_only: bool = False

    rounds: int = Field(8, ge=1, le=1000)
    specificity: float = Field(0.9, ge=0, le=1)
    recall: float = Field(0.85, ge=0, le=1)
    reasoning_agreement: float = Field(0.8, ge=0, le=1)
    max_recall_drop: float = Field(0.05, ge=0, le=1)
    focus_size: int = Field(8, ge=1, le=100)
    max_rubric_chars: int = Field(6000, ge=100, le=50_000)
    max_anchors: int = Field(4, ge=0, le=50)
    max_calls: int | None = Field(None, ge=1)
    max_cost: float | None = Field(None, gt=0)
    cache_days: float = Field(7, ge=0, le=3650)

    allowance: float = Field(0.05, ge=0.001, le=LARGEST_ALLOWANCE)
    audit_share: float = Field(0.05, ge=0.01, lt=1)
    screen_sample: int = Field(5000, ge=100, le=50_000)

    retune: bool = True
    concurrency: int = Field(8, ge=1, le=10_000)
    shadow_share: float = Field(0, ge=0, le=1)
    shadow_limit: int = Field(2000, ge=1, le=100_000)

    @model_validator(mode="after")
    def _some_is_left_for_train(self) -> Self:
        if self.validation_share + self.test_share >= 1:
            raise ValueError("validation_share and test_share leave nothing for train")
        return self
