"""Where commands and roles get their rubrics: from the history, which the settings first fill in."""

from collections.abc import Mapping

from jurat.cli.process import Process
from schemas.rubrics import JudgeModel
from schemas.settings import Settings
from schemas.topics import Topic
from workers.rubrics.rubric_store import RubricStore
from workers.rubrics.startup import Startup


async def trying_out(process: Process) -> bool:
    """Whether edits of the settings go live at once: on the embedded broker, and before there is a label."""
    kafka = process.kafka
    return process.broker != "configured" and not any((await kafka.ends(kafka.partitions[Topic.LABELS])).values())


async def open_rubrics(process: Process, to_judge: bool = False) -> RubricStore:
    """The rubric history. If it is empty, or as 0.1.0 left it, it is first filled in from the settings.

    With `to_judge`, that includes the names of the models.
    """
    await Startup(process.rubrics, process.settings, await judge_models(process.settings) if to_judge else {}).fill_in()
    return process.rubrics


async def startup_of(process: Process, as_judge: bool, to_judge: bool = False) -> Startup:
    judges = await judge_models(process.settings) if as_judge or to_judge else {}
    trying = await trying_out(process)
    return Startup(
        process.rubrics, process.settings, judges, as_judge, trying, may_revert=trying and process.broker == "own"
    )


async def judge_models(settings: Settings) -> Mapping[str, JudgeModel]:
    """What the tables of [models] stand for. A server is asked only if a criterion's table names no model."""
    from workers.model.models import Models

    models = Models(settings)
    await models.check(each for each in map(settings.models.table, settings.judge_tables) if not each.name)
    return models.judge_models()
