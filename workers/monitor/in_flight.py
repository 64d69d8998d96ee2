"""Waiting for the explanations that the gate is still working on."""

import asyncio

from schemas.topics import Topic
from workers.stream.batches import COMMIT_SECONDS
from workers.stream.kafka import Kafka


async def wait_for_gate(kafka: Kafka, max_revisions: int) -> None:
    """Returns once each explanation that was admitted before the call has its decision or its dead letter.

    A role commits an input only after publishing its output. So it is enough to follow an explanation's longest route,
    and at each step to wait for the records that are there on arrival. Traffic that comes later delays no step.
    """
    judge, critic = ("judge", Topic.DRAFTS), ("critic", Topic.CRITIQUES)
    route = [("intake", Topic.EXPLANATIONS), judge, *[critic, judge] * max_revisions, ("ledger", Topic.PROPOSALS)]
    for role, topic in route:
        on_arrival = latest = await kafka.unfinished(role, kafka.partitions[topic])
        # The latest end is the lower one only if the topic was made anew.
        while any(latest[each][0] < min(end, latest[each][1]) for each, (_, end) in on_arrival.items()):
            await asyncio.sleep(COMMIT_SECONDS)
            latest = await kafka.unfinished(role, list(on_arrival))
