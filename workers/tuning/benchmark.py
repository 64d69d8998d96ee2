"""The live benchmark: every draft that has a label."""

import asyncio
from collections.abc import Mapping

from monitoring.scorecard.benchmark import Benchmark, build_benchmark, labelled_in
from schemas.labels import Item, Label
from schemas.settings.gate import Criterion
from schemas.settings.tuning import TuningSettings
from workers.review.live_scorecard import LiveScorecard
from workers.rubrics.rubric_store import RubricStore


async def live_labelled(live: LiveScorecard) -> list[tuple[Item | None, Label]]:
    await live.catch_up()
    return await live.use(lambda joined: labelled_in(joined.scorecard))


async def live_benchmarks(
    live: LiveScorecard, store: RubricStore, criteria: Mapping[str, Criterion], settings: TuningSettings
) -> dict[str, Benchmark]:
    labelled = await live_labelled(live)
    versions = {name: store.history.live[name].guideline_version for name in criteria}
    return await asyncio.to_thread(
        lambda: {name: build_benchmark(name, criteria[name], labelled, settings, versions[name]) for name in criteria}
    )
