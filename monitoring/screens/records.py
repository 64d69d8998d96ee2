"""What a fit of screens takes, and what it reports."""

from dataclasses import dataclass
from typing import NamedTuple

from monitoring.screens.answers import Opinions
from monitoring.statistics.estimate import Estimate
from schemas.savings import Outcome
from schemas.screens import Screens


class Row(NamedTuple):
    """One draft that the judge gave a verdict on."""

    opinions: Opinions
    judge_passed: bool
    group: str
    """The same for drafts that share a context. A draft with no context is grouped by its text."""
    uniform: bool
    """Whether the judge would have been asked whatever the screens said: none were live, or the draft was audited.

    Only these rows set thresholds and figures. The rest, such as drafts that the screens were unsure of, are not like
    the traffic, and only help to fit the model.
    """
    people_passed: bool | None = None
    label_weight: float = 1.0
    """One over the chance that this draft has both a label and the judge's verdict."""


@dataclass(frozen=True, slots=True)
class Option:
    """What one allowance would do. The shares are measured on the calibration part."""

    allowance: float
    outcome: Outcome
    screens: Screens | None
    """None unless the outcome is "saves". After "vetoed" the figures below still describe what was vetoed."""
    spend: float
    """For one draft, in the unit of the costs: the screens, the judge, the audit and any needless revision."""
    spared: float = 0.0
    """The share of the judge's calls that are not made, after the audit."""
    fails_passed: float = 0.0
    passes_failed: float = 0.0
    accuracy_change: Estimate = Estimate()  # noqa: RUF009
    """In balanced accuracy against people, from the judge alone to the screens with the judge."""
    names: tuple[str, ...] = ()
    """The screens that these figures are of."""


@dataclass(frozen=True, slots=True)
class Fit:
    """An option for each allowance, and the verdicts that set the thresholds. A class needs `fewest_rows` of them."""

    options: dict[float, Option]
    calibration_fails: int
    calibration_passes: int
