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
    return await asyncio.to_thread(
        lambda: {
            name: build_benchmark(name, each, labelled, settings, each.guideline_version)
            for name, each in rubrics.items()
        }
    )
