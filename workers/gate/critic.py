"""The critic role: each critique goes back to the model that wrote the text, and its revision goes to the judge."""

from pathlib import Path

from schemas.gate import Critique
from schemas.settings import Settings
from schemas.topics import Topic
from workers.gate.reviser import revise
from workers.gate.spending import Spending, metered
from workers.model.admission import Admission
from workers.model.models import Models
from workers.rubrics.history import RubricHistory
from workers.runtime.lifecycle import Runtime
from workers.stream.agent import Agent, Job
from workers.stream.kafka import Kafka, Outgoing


async def serve(
    runtime: Runtime,
    kafka: Kafka,
    settings: Settings,
    models: Models,
    history: RubricHistory,
    spending: Spending,
    folder: Path,
) -> None:
    async def handle(value: bytes) -> list[Outgoing]:
        critique = Critique.decode(value)
        reviser = metered(spending.reviser)(models.reviser(critique.explanation.generator))
        draft = await revise(reviser, critique, history.live, history.product_rules)
        spending.revisions_written += 1
        return [Outgoing(Topic.DRAFTS, draft.encode(), draft.explanation.id.encode())]

    job = Job(
        role="critic",
        source=Topic.CRITIQUES,
        outputs=(Topic.DRAFTS,),
        capacity=Admission(lambda: [models.reviser(generator) for generator in (None, *settings.generators)]),
        handle=handle,
        replay_to=Topic.EXPLANATIONS,
        original=lambda value: Critique.decode(value).explanation.encode(),
        erased=history.erased,
    )
    await Agent(runtime, kafka, job, folder).run()
