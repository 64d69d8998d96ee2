"""The actions of `jurat rubric` that gather evidence on a candidate."""

from typing import Annotated

from jurat.cli.commands.rubric.arguments import Candidate, CriterionName, candidate_of
from jurat.cli.connect import open_models
from jurat.cli.installation import open_installation
from jurat.cli.options import By, Config, Json, about
from jurat.cli.process import Process
from jurat.cli.tuning.display import print_evidence, tell
from jurat.cli.tuning.names import person
from schemas.errors import BadInput
from schemas.rubrics import Evidence
from workers.rubrics.rubric_store import event_of
from workers.tuning.pace import Pace


async def measure(
    criterion: CriterionName, version: Candidate = None, /, *, by: By = None, json: Json = False, config: Config = None
) -> None:
    """Measure a candidate against the live version on the benchmark."""
    async with open_installation(config, to_judge=True) as process:
        name, number = candidate_of(process.rubrics, criterion, version)
        evidence = await _measure(process, name, number, by := person(by))
        tested = await process.rubrics.tested(name, number, evidence, by)
    if not json:
        print_evidence(evidence)
    tell(tested, f"waits for approval: jurat rubric approve {name} {number} --by NAME", json)


async def _measure(process: Process, name: str, number: int, by: str) -> Evidence:
    from workers.tuning.benchmark import live_benchmarks
    from workers.tuning.candidate_trial import measure_candidate

    lineage, settings = process.rubrics.history.lineage(name), process.settings
    live, version = lineage.live.rubric, lineage.version(number)
    lineage.check(event_of(lineage, "tested", by, version=number))
    if not version.rubric.judge or version.rubric.removed:
        raise BadInput(f"{name} version {number} asks no judge, so there is nothing to measure")
    benchmark = (await live_benchmarks(process.scorecard, {name: version.rubric}, settings.tuning))[name]
    tables = {model.table for each in (live, version.rubric) for model in each.models}.intersection(
        settings.models.tables
    )
    async with open_models(settings, sorted(tables)) as models:
        pace = Pace(process.runtime, process.kafka, settings)
        return await measure_candidate(live, version.rubric, benchmark, models, pace, settings.tuning)


async def shadow(
    criterion: CriterionName,
    version: Candidate = None,
    /,
    *,
    share: Annotated[float, about("SHARE", "of decisions, from 0 (stop) to 1 (default: 0.1)")] = 0.1,
    by: By = None,
    json: Json = False,
    config: Config = None,
) -> None:
    """Have a candidate judge live traffic, affecting no decision."""
    async with open_installation(config) as process:
        name, number = candidate_of(process.rubrics, criterion, version)
        shadowed = await process.rubrics.shadow(name, number, share, person(by))
    watch = f"`jurat rubric diff {name} {number}` shows what it would change"
    tell(shadowed, f"judges {100 * share:g}% of decisions in shadow, in the retune role; {watch}.", json)
