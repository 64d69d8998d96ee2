"""The judge role: each draft becomes a proposal for the ledger or a critique for the critic."""

from schemas.gate import Critique, Draft
from schemas.topics import Topic
from workers.gate import Gate
from workers.ledger import proposal
from workers.rubrics import live_rubrics
from workers.runtime import Runtime
from workers.stream.agent import Agent, Job
from workers.stream.kafka import Outgoing


async def serve(runtime: Runtime) -> None:
    model = runtime.models.role("judge")
    gate = Gate(runtime.settings, model, await runtime.shared(live_rubrics))

    async def handle(value: bytes) -> list[Outgoing]:
        step = await gate.review(Draft.decode(value))
        if isinstance(step, Critique):
            return [Outgoing(Topic.CRITIQUES, step.encode(), step.explanation.id.encode())]
        return [proposal(runtime, step)]

    job = Job(
        role="judge",
        source=Topic.DRAFTS,
        outputs=(Topic.PROPOSALS, Topic.CRITIQUES),
        models=[model],
        handle=handle,
        replay_to=Topic.EXPLANATIONS,
        original=lambda value: Draft.decode(value).explanation.encode(),
    )
    await Agent(runtime, job).run()
