"""The one function that builds a judge from a rubric version."""

import logging
from collections.abc import Callable, MutableMapping

from schemas.errors import BadInput
from schemas.rubrics import Rubric
from workers.judges.cascade import CascadeJudge
from workers.judges.chat import ChatJudge
from workers.judges.checker import CheckerJudge
from workers.judges.probability import ProbabilityJudge
from workers.judges.protocol import Judge
from workers.judges.screens import as_screen
from workers.model.client import Model
from workers.model.models import Models

log = logging.getLogger(__name__)


def build_judge(
    rubric: Rubric,
    models: Models,
    variant: Callable[[Model], Model] = lambda model: model,
    checks: MutableMapping[bytes, str] | None = None,
    screen_variant: Callable[[Model], Model] | None = None,
) -> Judge:
    """Raises BadInput if this process cannot reach the version's model.

    `variant` is applied to each model: to put its calls in the background, to meter them apart, or to change its cache.
    `checks` keeps the checker's answers. `screen_variant`, if given, is for the screens' models.
    For the judge alone, pass `rubric.unscreened`.
    """
    if rubric.screens:
        judge = build_judge(rubric.unscreened, models, variant, checks)
        try:
            screens = {
                name: build_judge(as_screen(rubric, model), models, screen_variant or variant, checks)
                for name, model in rubric.screens.models.items()
            }
        except BadInput as error:
            log.warning("the judge answers alone, because a screen of %s", error)
            return judge
        return CascadeJudge(rubric, judge, screens)
    try:
        if rubric.judge and rubric.judge.name and rubric.api == "checker":
            return CheckerJudge(models.checker(rubric.judge), rubric, checks, models.retry_forever)
        model = variant(models.of_version(rubric.judge))
        return ChatJudge(model, rubric) if rubric.api == "chat" else ProbabilityJudge(model, rubric)
    except BadInput as error:
        raise BadInput(f"{rubric.criterion} version {rubric.version} cannot be judged here: {error}") from None
