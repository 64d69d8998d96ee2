"""The built-in criterion of every revision: it must still do the job of the original.

A refusal, a placeholder or a bare ellipsis claims nothing false, so it would pass most other criteria.
"""

from collections.abc import Mapping, Sequence

from schemas.gate import SAME_JOB, Attempt
from schemas.rubrics import Rubric
from workers.model.models import Models
from workers.model.prompt import render


def same_job_rubric(rubrics: Mapping[str, Rubric], models: Models) -> Rubric:
    """It is asked of the model that judges the first required criterion, so it changes only by approval.

    The checker reads no guideline. Where it is the only required judge, [models.judge] is asked.
    """
    readers = (rubric.judge for rubric in rubrics.values() if rubric.required and rubric.api != "checker")
    judge = next(readers, None) or models.judge_models().get("judge")
    guideline = render("gate/same_job", examples_as_json=judge is None or judge.api == "chat")
    return Rubric(criterion=SAME_JOB, guideline=guideline, sees=("prompt",), judge=judge)


def repeats(text: str, attempts: Sequence[Attempt]) -> bool:
    return any(text.split() == earlier.text.split() for earlier in attempts)


def lost_all_words(text: str, original: str) -> bool:
    return any(map(str.isalnum, original)) and not any(map(str.isalnum, text))
