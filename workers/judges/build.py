"""The one function that builds a judge from a rubric version."""

from collections.abc import Callable, MutableMapping

from schemas.errors import BadInput
from schemas.rubrics import Rubric
from workers.judges.chat import ChatJudge
from workers.judges.checker import CheckerJudge
from workers.judges.probability import ProbabilityJudge
from workers.judges.protocol import Judge
from workers.model.client import Model
from workers.model.models import Models


def build_judge(
    rubric: Rubric,
    models: Models,
    variant: Callable[[Model], Model] = lambda model: model,
    checks: MutableMapping[bytes, str] | None = None,
) -> Judge:
    """Raises BadInput if this process cannot reach the version's model.

    `variant` is applied to each model: to put its calls in the background, to meter them apart, or to change its cache.
    `checks` keeps the checker's answers.
    """
    try:
        if rubric.judge and rubric.judge.name and rubric.api == "checker":
            return CheckerJudge(models.checker(rubric.judge), rubric, checks, models.retry_forever)
        model = variant(models.of_version(rubric.judge))
        return ChatJudge(model, rubric) if rubric.api == "chat" else ProbabilityJudge(model, rubric)
    except BadInput as error:
        raise BadInput(f"{rubric.criterion} version {rubric.version} cannot be judged here: {error}") from None
