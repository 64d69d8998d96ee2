"""The built-in criterion of every revision: it must still do the job of the original.

A refusal, a placeholder or a bare ellipsis claims nothing false, so it would pass most other criteria.
"""

from collections.abc import Mapping, Sequence

from schemas.gate import SAME_JOB, Attempt
from schemas.rubrics import Rubric
from workers.model.prompt import render


def same_job_rubric(rubrics: Mapping[str, Rubric]) -> Rubric:
    """It is asked of the model that judges the first required criterion, so it changes only by approval."""
    first = next(rubric for rubric in rubrics.values() if rubric.required)
    return Rubric(criterion=SAME_JOB, guideline=render("gate/same_job"), sees=("prompt",), judge=first.judge)


def repeats(text: str, attempts: Sequence[Attempt]) -> bool:
    return any(text.split() == earlier.text.split() for earlier in attempts)


def unfit_without_asking(text: str, attempts: Sequence[Attempt]) -> str | None:
    """Why a revision fails, where that needs no model."""
    if repeats(text, attempts):
        return "It repeats a draft that was rejected."
    if any(map(str.isalnum, attempts[0].text)) and not any(map(str.isalnum, text)):
        return "It has no words."
    return None
