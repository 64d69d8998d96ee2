"""The rubrics that are live."""

from collections.abc import Mapping

from schemas.rubrics import Rubric
from workers.gate import first_rubrics
from workers.runtime import Runtime


async def live_rubrics(runtime: Runtime) -> Mapping[str, Rubric]:
    """The live rubric of each criterion. The mapping changes in place."""
    return first_rubrics(runtime.settings)
