"""The pairwise role: each pair becomes a judge's votes or a dead letter."""

import asyncio
from collections.abc import Sequence
from functools import partial

from schemas.dead_letters import ERASED
from schemas.errors import BadInput
from schemas.pairs import REUSED_PAIR_ID, Pair
from schemas.topics import COPY_OF, Entry, Topic
from workers.model.admission import Admission
from workers.pairwise.pair_judge import PairJudge
from workers.rubrics.history import RubricHistory
from workers.runtime.lifecycle import Runtime
from workers.stream.agent import Agent, Job
from workers.stream.batches import consume
from workers.stream.dead_letters import Erased, dead_letter
from workers.stream.follower import Follower
from workers.stream.kafka import Kafka, Outgoing
from workers.views.votes import VoteView, read_vote

ROLE = "pairwise"


async def serve(
    runtime: Runtime, kafka: Kafka, judge: PairJudge, live: Follower[VoteView], rubrics: Follower[RubricHistory]
) -> None:
    erased = (await rubrics.ready()).erased
    await live.ready()

    async def admit(batches: Sequence[Sequence[Entry]]) -> list[Outgoing]:
        """Faust cannot read past aborted transactions, so it is given a topic that only this writes."""
        outputs = []
        await live.catch_up()
        for entry in (entry for entries in batches for entry in entries):
            try:
                pair = Pair.admit(entry.value)
                if erased(pair.id):
                    raise BadInput(ERASED)
                if not live.view.is_judged(pair, judge.model.name):
                    outputs.append(Outgoing(Topic.MATCHES, pair.encode(), pair.id.encode()))
            except BadInput as error:
                outputs.append(dead_letter(ROLE, entry, str(error), Topic.PAIRS, erased=erased))
        return outputs

    async def handle(value: bytes) -> list[Outgoing]:
        pair = Pair.decode(value)
        if live.view.key_of(pair.id) is None:
            await live.catch_up()
        if live.view.key_of(pair.id) not in (None, pair.fingerprint()):
            raise BadInput(REUSED_PAIR_ID)
        return [Outgoing(Topic.VOTES, vote.encode(), pair.id.encode()) for vote in await judge(pair)]

    job = Job(
        ROLE,
        Topic.MATCHES,
        outputs=(Topic.VOTES,),
        capacity=Admission(lambda: [judge.model]),
        handle=handle,
        replay_to=Topic.PAIRS,
        erased=erased,
    )
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(consume(runtime, kafka, f"{ROLE}-intake", Topic.PAIRS, admit))
        tasks.create_task(consume(runtime, kafka, f"{ROLE}-votes", Topic.VOTES, partial(_set_aside_bad_votes, erased)))
        await Agent(runtime, kafka, job, live.view.folder).run()


async def _set_aside_bad_votes(erased: Erased, batches: Sequence[Sequence[Entry]]) -> list[Outgoing]:
    """Every reader skips a bad vote. This says so once, and not again for the copy that an erasure makes."""
    letters = []
    for entry in (entry for entries in batches for entry in entries):
        try:
            if COPY_OF not in dict(entry.headers):
                read_vote(entry.value)
        except BadInput as error:
            letters.append(dead_letter(ROLE, entry, str(error), Topic.VOTES, erased=erased))
    return letters
