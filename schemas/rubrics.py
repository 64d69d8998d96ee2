"""Rubrics, and the history of who changed them."""

import secrets
from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from schemas.estimate import Estimate
from schemas.record import Frozen, Mark, Moment, Name, Record, now
from schemas.savings import Savings
from schemas.screens import LEARNED, LinearModel, Screens
from schemas.settings.gate import NO_SCREENS_ON_A_SCALE, Criterion, ProductRules
from schemas.settings.section import Section

Action = Literal[
    "created",
    "proposed",
    "applied",
    "tested",
    "completed",
    "approved",
    "rejected",
    "rolled_back",
    "shadowed",
    "tuned",
    "postponed",
    "settings_changed",
    "model_changed",
    "removed",
    "reinstated",
    "restored",
    "suspended",
]
"""`applied` is a change that goes live with no approval. `completed` adds what versions lacked: the name of the
model, and in those that 0.1.0 stored everything but the words. Only 0.1.0 wrote `model_changed` and `reinstated`.
`suspended` makes live, with no approval, a version without the screens that have slipped."""

PRODUCT_RULES = "gate:rules"
"""The name under which the product rules are versioned. No criterion can have a colon in its name."""

Origin = Literal["settings", "person", "tuning"]


class Anchor(Frozen):
    """A labelled example that the judge sees with the rubric."""

    item_id: str | None = None
    text: str
    context: Any = None
    prompt: str | None = None
    label: Mark
    reason: str


class JudgeModel(Section):
    """Which model judges, and how it is asked. Its server and key come from each worker's own table of that name."""

    table: str
    name: str | None = Field(None, description="Null until a judge has said which model its table stands for.")
    api: Literal["chat", "decisions", "logprobs", "checker"] = "chat"
    temperature: float = 0
    extra_body: dict[str, Any] = {}
    languages: tuple[str, ...] = Field((), description="Those that a checker can read.")
    prices: dict[str, float | None] = Field({}, description="Used once the table has moved on to another model.")

    def __eq__(self, other: object) -> bool:
        """A new price makes no new judge."""
        return isinstance(other, JudgeModel) and dict(self, prices=None) == dict(other, prices=None)


class FittedScreens(Screens, extra="forbid", frozen=True):
    """Screens, with the models that they were fitted on. They are never asked of another model."""

    models: dict[str, JudgeModel] = Field({}, description="By the screen's name. `learned` has none.")

    @model_validator(mode="after")
    def _each_has_its_model(self) -> Self:
        if self.models.keys() != set(self.names) - {LEARNED}:
            raise ValueError(f"every screen but `{LEARNED}` needs its model")
        return self


class Rubric(Criterion):
    """One version of everything that can change a verdict on a criterion.

    An unknown field is refused, so that no worker judges by a part of a version.
    """

    criterion: str
    version: int = 1
    guideline_version: int = Field(1, description="Changes with what raters are told: the guideline and the scale.")
    rules: tuple[str, ...] = ()
    anchors: tuple[Anchor, ...] = ()
    judge: JudgeModel | None = Field(None, description="Null for the product rules, and as 0.1.0 stored a version.")
    cut: float = Field(0.5, ge=0, le=1, description="A judge that gives a probability passes a text above this.")
    weights: LinearModel | None = Field(None, description="Fitted to labels: joins the checker's signals into that.")
    screens: FittedScreens | None = Field(None, description="Cheap opinions that answer where they are sure.")
    product_rules: ProductRules | None = Field(None, description=f"Only under the name `{PRODUCT_RULES}`.")
    removed: bool = Field(False, description="While this version is live, nothing is judged on the criterion.")

    @model_validator(mode="after")
    def _screens_have_no_scale(self) -> Self:
        if self.screens and self.scale:
            raise ValueError(NO_SCREENS_ON_A_SCALE)
        return self

    @property
    def model(self) -> str | None:
        return self.judge.name if self.judge else None

    @property
    def api(self) -> str:
        return self.judge.api if self.judge else "chat"

    @property
    def models(self) -> list[JudgeModel]:
        """The judge's and the screens'."""
        return [*filter(None, [self.judge]), *(self.screens.models.values() if self.screens else ())]

    @property
    def unscreened(self) -> Self:
        """With the judge alone to answer."""
        return self.model_copy(update={"screens": None}) if self.screens else self

    def says_the_same(self, other: "Rubric") -> bool:
        return dict(self, version=0, guideline_version=0) == dict(other, version=0, guideline_version=0)


class SettingsSeen(Record):
    """What a starting process found in its settings. The same again, as from a stale file, proposes nothing."""

    kind: Literal["settings"] = "settings"
    action: Literal["settings_read"] = "settings_read"
    by: Name
    installation: str | None = None
    by_judge: bool = Field(False, description="If not, the models and product rules are those of earlier settings.")
    rubrics: dict[str, Rubric] = Field({}, description="All the criteria and the product rules, as they were given.")
    at: Moment = Field(default_factory=now)


class Flip(Frozen):
    """A test item on which two rubrics disagree."""

    item_id: str
    attempt: int = 0
    text: str
    label: Literal["pass", "fail"] = Field(description="The panel's.")
    rationale: str | None = None
    before: Mark
    before_reason: str
    after: Mark
    after_reason: str


class Spend(Frozen):
    """What one version's verdicts took."""

    judge: str
    cost_per_1000: float
    tokens_per_verdict: float
    median_seconds: float


class Evidence(Frozen):
    """A candidate and its base, on labelled texts."""

    method: Literal["rart", "vanilla", "fit", "test"] = Field(
        "rart", description="`fit` tunes a judge that gives a probability. `test` is `jurat rubric test`."
    )
    judge: str
    splits: dict[str, int] = Field(description="How many items train, validation and test hold.")
    before: dict[str, Estimate]
    after: dict[str, Estimate]
    on_traffic: dict[str, Estimate] = Field(
        {}, description="After, on sampled items only, weighted as they were drawn."
    )
    difference: dict[str, Estimate] = Field(description="After minus before, paired by item.")
    p_value: float | None = Field(None, description="How often a change that does nothing would gain as much in score.")
    inconclusive: bool = Field(False, description="The score is higher after, but by no more than chance could give.")
    fixed_count: int = 0
    broken_count: int = 0
    fixed: list[Flip] = Field([], description="Wrong before and right after. A long list is cut; see `fixed_count`.")
    broken: list[Flip] = Field([], description="Right before and wrong after.")
    rounds: int = 0
    calls: int = 0
    cost: float = 0
    spend: dict[str, Spend] = Field({}, description="Of the versions `before` and `after`, where it was measured.")

    @property
    def caution(self) -> str | None:
        """What an approver must be told beside the figures."""
        if not self.inconclusive or self.p_value is None:
            return None
        return (
            f"Inconclusive: an edit that does nothing would gain as much in {self.p_value:.1%} of tests, "
            "and an improvement needs 5% or less. More labels would tell."
        )


class RubricEvent(Record):
    """One step in a criterion's history. Of the records that claim the same step, the first on the topic stands."""

    kind: Literal["event"] = "event"
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    criterion: Name
    step: int = Field(0, ge=0, description="How many events of this criterion came before.")
    action: Action
    by: Name
    at: Moment = Field(default_factory=now)
    version: int | None = Field(None, description="The version that was proposed, decided on, or made live.")
    base: int | None = Field(None, description="The version that was live before this event.")
    note: str = ""
    origin: Origin | None = None
    rubric: Rubric | None = None
    evidence: Evidence | None = None
    savings: Savings | None = Field(None, description="What a fit of screens found.")
    episodes: list[str] = Field([], description="The episodes of drift that this answers.")
    guideline: str | None = Field(None, description="What jurat.toml said when this was written.")
    model: str | None = Field(None, description="The judge model from now on, as 0.1.0 recorded it.")
    share: float | None = Field(None, ge=0, le=1, description="Of live traffic, for a candidate to judge in shadow.")

    def without(self, erased: Callable[[str | None], bool]) -> Self:
        """This event with no anchor or flip of an erased item; the very same object if it has none."""
        changes: dict[str, Any] = {}
        if self.rubric and any(erased(anchor.item_id) for anchor in self.rubric.anchors):
            anchors = tuple(anchor for anchor in self.rubric.anchors if not erased(anchor.item_id))
            # The screens were fitted to a judge that saw the anchor.
            changes["rubric"] = self.rubric.unscreened.model_copy(update={"anchors": anchors})
        if (evidence := self.evidence) and any(erased(flip.item_id) for flip in evidence.fixed + evidence.broken):
            flips = {"fixed": evidence.fixed, "broken": evidence.broken}
            kept = {way: [flip for flip in flips[way] if not erased(flip.item_id)] for way in flips}
            changes["evidence"] = evidence.model_copy(update=kept)
        return self.model_copy(update=changes) if changes else self


class ShadowVerdict(Record):
    """A candidate's answer on a live draft, beside the live rubric's. It affects no decision."""

    item_id: Name
    attempt: int = 0
    criterion: Name
    version: int
    judge: str
    label: Mark
    reason: str
    live_label: Mark
    live_reason: str | None = None
    change: Literal["none", "would_fail", "would_pass"]
    text: str | None = Field(None, description="Kept only where the candidate would change the verdict.")
