"""[gate] and [criteria.*]: what a text must pass."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from schemas import limits
from schemas.record import Mark
from schemas.screens import MOST_SCREENS
from schemas.settings.section import Section

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Shown = Literal["context", "prompt"]
"""What a judge can be shown beside the text."""

NO_SCREENS_ON_A_SCALE = "screens answer pass or fail, so a criterion with a scale cannot have them"


Rule = tuple[str, str, Any]


class ProductRules(Section):
    """Checks that need no model."""

    min_chars: int | None = Field(None, ge=1)
    max_chars: int | None = Field(None, ge=1)
    blocked_phrases: list[Words] = []
    blocked_values: dict[str, list[str | bool | int | float]] = {}

    def __eq__(self, other: object) -> bool:
        """The order of phrases and values makes no difference."""
        return isinstance(other, ProductRules) and set(self.each_rule()) == set(other.each_rule())

    def each_rule(self) -> list[Rule]:
        """In their order, as the setting, the path if it has one, and the value."""
        return [
            *((name, "", bound) for name in ("min_chars", "max_chars") if (bound := getattr(self, name))),
            *(("blocked_phrases", "", phrase) for phrase in self.blocked_phrases),
            *(("blocked_values", path, value) for path, blocked in self.blocked_values.items() for value in blocked),
        ]

    @model_validator(mode="after")
    def _some_length_passes(self) -> Self:
        if self.min_chars and self.max_chars and self.min_chars > self.max_chars:
            raise ValueError("min_chars is above max_chars, so every text would be dropped")
        return self


class GateSettings(ProductRules):
    max_revisions: int = Field(3, ge=0, le=limits.REVISIONS)


class Criterion(Section):
    """What a table of [criteria] and a rubric version both say."""

    guideline: Words
    required: bool = True
    scale: tuple[int, int] | None = None
    pass_mark: int | None = None
    sees: Annotated[tuple[Shown, ...], AfterValidator(lambda shown: tuple(sorted(set(shown))))] = ("context",)

    @model_validator(mode="after")
    def _pass_mark_divides_scale(self) -> Self:
        if (self.scale is None) != (self.pass_mark is None):
            raise ValueError("scale and pass_mark go together, such as scale = [1, 5] and pass_mark = 4")
        if self.scale and self.pass_mark is not None:
            low, high = self.scale
            if not low < self.pass_mark <= high:
                raise ValueError("pass_mark must be above the scale's lowest point and at most its highest")
            if high - low > 100:
                raise ValueError("a scale has at most 101 points")
        return self

    @property
    def labels(self) -> tuple[Mark, ...]:
        """Every label that this criterion can be given."""
        return tuple(range(self.scale[0], self.scale[1] + 1)) if self.scale else ("pass", "fail")

    def passes(self, label: Mark) -> bool:
        if isinstance(label, str):
            return label == "pass"
        return self.pass_mark is not None and label >= self.pass_mark


class CriterionSettings(Criterion):
    judge: str = "judge"
    """A table of [models], or `checker`."""
    embedded_judge: Literal["checker"] | None = None
    """Judges in its place where that table has no server, and so would run on the embedded chat model."""
    screens: Annotated[tuple[str, ...], AfterValidator(lambda names: tuple(dict.fromkeys(names)))] = ()
    """What `jurat tune --cost` may fit: tables of [models], `checker` or `learned`. Listing one changes no verdict."""

    @model_validator(mode="after")
    def _screens_can_answer(self) -> Self:
        if self.screens and self.scale:
            raise ValueError(NO_SCREENS_ON_A_SCALE)
        if self.judge in self.screens:
            raise ValueError(f"{self.judge[:60]} is the judge, so it cannot be a screen too")
        if len(self.screens) > MOST_SCREENS:
            raise ValueError(f"a criterion takes at most {MOST_SCREENS} screens")
        return self
