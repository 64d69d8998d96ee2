"""Rubrics, and the history of who changed them."""

from typing import Any

from schemas.record import Frozen, Mark


class Anchor(Frozen):
    """A labelled example that the judge sees with the rubric."""

    item_id: str | None = None
    text: str
    context: Any = None
    label: Mark
    reason: str


class Rubric(Frozen):
    """What the judge is told about one criterion: the guideline, plus tuned rules and anchors."""

    criterion: str
    version: int = 1
    guideline: str
    guideline_version: int = 1
    rules: tuple[str, ...] = ()
    anchors: tuple[Anchor, ...] = ()
