"""What a fit of screens found: the evidence for a candidate that has screens."""

from typing import Literal, Self

from pydantic import Field, model_validator

from schemas.estimate import Estimate
from schemas.record import Frozen

Outcome = Literal["saves", "too_few_verdicts", "no_saving", "vetoed"]
"""With no saving, the outcome is "too_few_verdicts" if a class had too few for a threshold: more may help."""


class Choice(Frozen):
    """What one allowance would do, measured on the verdicts that set the thresholds."""

    allowance: float
    outcome: Outcome
    screens: tuple[str, ...] = Field((), description="Those that would be asked, or that labels vetoed.")
    spend: float = Field(description="For one verdict: the screens, the judge, the audit and needless revisions.")
    spared: float = Field(0, description="The share of the judge's calls that are not made, after the audit.")
    fails_passed: float = 0
    passes_failed: float = 0
    accuracy_change: Estimate = Field(Estimate(), description="In balanced accuracy against people.")


class Savings(Frozen):
    """The allowance that was asked for, beside a tighter and a looser one."""

    allowance: float
    choices: list[Choice]
    audit_share: float
    priced: bool = Field(description="Whether spend is money. If not, it counts calls to the judge.")
    judge_spend: float = Field(gt=0, description="For one verdict from the judge alone.")
    costs: dict[str, float] = Field(description="Of each screen that was tried, for one draft.")
    unusable: dict[str, str] = Field({}, description="Why each of the other screens could not be tried.")
    verdicts: int
    labels: int
    calibration_fails: int
    calibration_passes: int
    needed: int = Field(description="The fewest calibration fails, and passes, that can give a threshold.")
    errors: int = 0
    budget_spent: bool = False
    calls: int = Field(0, description="What the fit itself took.")
    cost: float = 0

    @property
    def chosen(self) -> Choice:
        return next(each for each in self.choices if each.allowance == self.allowance)

    @model_validator(mode="after")
    def _has_the_chosen(self) -> Self:
        if all(each.allowance != self.allowance for each in self.choices):
            raise ValueError("no choice has the chosen allowance")
        return self
