"""The critic role: each critique goes back to the model that wrote the text, and its revision goes to the judge."""

from schemas.gate import Critique
from schemas.topics import Topic
from workers.revising import revise
from workers.runtime import Runtime
from workers.stream.agent import Agent, Job
from workers.stream.kafka import Outgoing


async def serve(runtime: Runtime) -> None:
    models = runtime.models

    async def handle(value: bytes) -> list[Outgoing]:
        critique = Critique.decode(value)
        draft = await revise(models.reviser(critique.explanation.generator), critique)
        return [Outgoing(Topic.DRAFTS, draft.encode(), draft.explanation.id.encode())]

    job = Job(
        role="critic",
        source=Topic.CRITIQUES,
        outputs=(Topic.DRAFTS,),
        models=[models.reviser(generator) for generator in (None, *runtime.settings.generators)],
        handle=handle,
        replay_to=Topic.EXPLANATIONS,
        original=lambda value: Critique.decode(value).explanation.encode(),
    )
    await Agent(runtime, job).run()
