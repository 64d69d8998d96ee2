"""The shape of the report, which is also that of its JSON. docs/statistics.md says what each figure means."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from monitoring.scorecard.band import Band
from monitoring.scorecard.drift import LabelRule
from monitoring.scorecard.unmatched import UnmatchedLabels
from monitoring.statistics.agreement import Level
from monitoring.statistics.calibration import ConfidenceBin, ConfidenceThreshold
from schemas.estimate import Estimate
from schemas.record import Frozen, Mark

Conclusion = Literal["as_good", "worse", "guideline_needs_work", "too_few_labels"]
Basis = Literal["all_labels", "since_recovery", "drift"]
"""What a conclusion rests on: the labels behind the other figures, those after the last drift, or an active alarm."""
Order = Literal["arrival", "rows"]
"""What the order of the labels is. That of a file's rows need not be the order of time."""
OnScales = Annotated[Estimate | None, Field(exclude_if=lambda figure: figure is None)]
"""A figure that only an ordered scale has. Elsewhere it is None, and the JSON leaves it out."""


class _Part(Frozen):
    model_config = ConfigDict(extra="forbid")


class Kappas(_Part):
    cohen_kappa: Estimate
    cohen_kappa_linear: OnScales = None
    cohen_kappa_quadratic: OnScales = None


class PairAgreement(Kappas):
    mae: OnScales = None


class RaterPair(PairAgreement):
    raters: list[str]


class JudgePair(PairAgreement):
    judges: list[str]


class PanelAgreement(Kappas):
    fleiss_kappa: Estimate
    alpha: Estimate
    alpha_nominal: OnScales = None
    alpha_ordinal: OnScales = None
    alpha_interval: OnScales = None
    alpha_ratio: OnScales = None


class Humans(PanelAgreement):
    raters: int
    fail_rate: Estimate
    pairs: list[RaterPair]
    against_the_rest: dict[str, PairAgreement]
    slices: dict[str, PanelAgreement]
    rounds: dict[str, PanelAgreement]


class Scores(Kappas):
    """A judge against the panel's majority, on some of the labelled drafts."""

    specificity: Estimate
    recall: Estimate
    precision: Estimate
    f1: Estimate
    passed_but_bad: Estimate
    reasoning_agreement: Estimate
    right_reason_recall: Estimate
    accuracy: Estimate
    mae: Estimate
    ece: Estimate
    brier: Estimate
    band: dict[str, Band]
    below_band: bool


class Confusion(_Part):
    """The panel's marks are the rows, and the judge's the columns."""

    labels: list[Mark]
    counts: list[list[int]]
    weighted: list[list[float]]


class DriftEpisode(_Part):
    metric: str
    slice: str
    rule: LabelRule
    began_at_item: int
    ended_at_item: int | None


class DriftState(_Part):
    drifted: bool
    active: bool
    below_band: bool
    rule: LabelRule
    episodes: list[DriftEpisode]


class JudgeReport(Scores):
    rubric_version: int | None
    retired: bool
    conclusion: Conclusion
    concluded_on: Basis
    summary: str
    items: int
    tied: int
    confusion: Confusion
    reliability: list[ConfidenceBin]
    thresholds: list[ConfidenceThreshold]
    shortfall: dict[str, Estimate]
    raters_kappa: Estimate
    drift: DriftState
    kappa_with_a_rater: Estimate
    against_raters: dict[str, PairAgreement]
    slices: dict[str, Scores]
    rounds: dict[str, Scores]
    versions: dict[str, Scores]


class BestJudge(_Part):
    """The judge with the highest kappa, and its lead over the next."""

    judge: str
    next: str
    lead: Estimate


class CriterionReport(_Part):
    scale: Level | Literal["pass_fail"]
    items: int
    labels: int
    tied: int
    ignored: int
    weighted: bool
    humans: Humans
    judges: dict[str, JudgeReport]
    best_judge: BestJudge | None
    judge_pairs: list[JudgePair]


class BadServed(_Part):
    overall: Estimate
    criteria: dict[str, Estimate]
    by_judge: dict[str, Estimate]
    recent: Estimate = Estimate()


class OutcomeCounts(_Part):
    served: int
    revised: int
    dropped: int
    total: int


class GateReport(_Part):
    """The part of the report that needs no labels."""

    outcomes: OutcomeCounts
    outcome_shares: dict[str, Estimate]
    pass_rate_by_attempt: dict[str, list[Estimate]]


class LiveJudge(_Part):
    """What judges a criterion in the gate, and how many of the report's labelled drafts it has judged."""

    judge: str
    rubric_version: int | None
    labelled: int


class Report(GateReport):
    format_version: Literal[1] = 1
    order: Order
    live: dict[str, LiveJudge]
    criteria: dict[str, CriterionReport]
    bad_served: BadServed
    unmatched_labels: UnmatchedLabels = UnmatchedLabels()

    def with_outcomes(self, gate: GateReport) -> "Report":
        return self.model_copy(update=dict(gate))
