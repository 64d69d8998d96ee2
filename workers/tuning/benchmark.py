"""The live benchmark: every draft that has a label."""

import asyncio
from collections.abc import Mapping

from monitoring.scorecard.benchmark import Benchmark, build_benchmark, labelled_in
from schemas.labels import Item, Label
from schemas.rubrics import Rubric
from schemas.settings.tuning import TuningSettings
from workers.review.live_scorecard import LiveScorecard


async def live_labelled(live: LiveScorecard) -> list[tuple[Item | None, Label]]:
    await live.catch_up()
    return await live.use(lambda joined: labelled_in(joined.scorecard))


async def live_benchmarks(
    live: LiveScorecard, rubrics: Mapping[str, Rubric], settings: TuningSettings
) -> dict[str, Benchmark]:
    labelled = await live_labelled(live)

    def build(rubric: Rubric) -> Benchmark:
        versions = [each.rubric for each in live.rubrics.view.lineage(rubric.criterion).versions.values()]
        other_scales = {each.guideline_version for each in versions if each.scale and each.scale != rubric.scale}
        return build_benchmark(rubric.criterion, rubric, labelled, settings, rubric.guideline_version, other_scales)

    return {name: await asyncio.to_thread(build, rubric) for name, rubric in rubrics.items()}
