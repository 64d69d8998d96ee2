"""The critic role: each critique goes back to the model that wrote the text, and its revision goes to the judge."""

from pathlib import Path

from schemas.gate import Critique
from schemas.settings import Settings
from schemas.topics import Topic
from workers.gate.reviser import revise
from workers.model.admission import Admission
from workers.model.models import Models
from workers.rubrics.history import RubricHistory
from workers.runtime.lifecycle import Runtime
from workers.stream.agent import Agent, Job
from workers.stream.kafka import Kafka, Outgoing


async def serve(
    runtime: Runtime, kafka: Kafka, settings: Settings, models: Models, history: RubricHistory, folder: Path
) -> None:
    async def handle(value: bytes) -> list[Outgoing]:
        critique = Critique.decode(value)
        draft = await revise(
            models.reviser(critique.explanation.generator), critique, history.live, history.product_rules
        )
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
