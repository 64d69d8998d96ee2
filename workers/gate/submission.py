"""Publishing explanations and waiting for what becomes of them."""

import asyncio
import itertools
from collections.abc import AsyncGenerator, Sequence

from aiokafka import TopicPartition
from aiokafka.partitioner import DefaultPartitioner

from schemas.dead_letters import ERASED, DeadLetter
from schemas.errors import BadInput
from schemas.gate import Decision, Explanation
from schemas.topics import Entry, Topic
from workers.gate.intake import REUSED_ID
from workers.stream.kafka import NO_END, Kafka, Outgoing

Ending = tuple[int, Decision | str]
"""The index of an explanation, and its decision or the cause of its dead letter."""


async def submit(kafka: Kafka, explanations: Sequence[Explanation]) -> None:
    """Returns once Kafka has them all. The key keeps two submissions of one id in order."""
    messages = (Outgoing(Topic.EXPLANATIONS, each.encode(), each.id.encode()) for each in explanations)
    while batch := list(itertools.islice(messages, 5000)):
        await kafka.deliver(batch)


class Waiting:
    def __init__(self, explanations: Sequence[Explanation]) -> None:
        self.by_id: dict[bytes | None, dict[int, str]] = {}
        self._generators = [each.generator for each in explanations]
        for index, each in enumerate(explanations):
            self.by_id.setdefault(each.id.encode(), {})[index] = each.submission_hash()

    def ended_by(self, entry: Entry, is_decision: bool) -> list[Ending]:
        if entry.key not in self.by_id:
            return []
        if is_decision:
            decision = Decision.decode(entry.value)
            decided = decision.submission_hash()
            return [
                (index, decision if each == decided else REUSED_ID) for index, each in self.by_id.pop(entry.key).items()
            ]
        letter, waiting = DeadLetter.decode(entry.value), self.by_id[entry.key]
        if letter.cause == ERASED:
            return [(index, ERASED) for index in self.by_id.pop(entry.key)]
        try:
            refused = Explanation.decode(letter.original_bytes())
        except BadInput:
            return []
        # A cause can quote its input, so one generator is not told another's.
        same = refused.submission_hash(), refused.generator
        ended = [index for index, each in waiting.items() if (each, self._generators[index]) == same]
        for index in ended:
            del waiting[index]
        if not waiting:
            del self.by_id[entry.key]
        return [(index, letter.cause) for index in ended]


async def submit_and_wait(kafka: Kafka, explanations: Sequence[Explanation]) -> AsyncGenerator[Ending, None]:
    """Yields each ending as it comes, and runs until all have come."""
    waiting, decisions = Waiting(explanations), kafka.name(Topic.DECISIONS)
    bounds = await kafka.bounds([*kafka.partitions[Topic.DECISIONS], *kafka.partitions[Topic.DEAD_LETTERS]])
    await submit(kafka, explanations)
    endings: asyncio.Queue[Ending | BaseException] = asyncio.Queue()

    async def search(ranges: dict[TopicPartition, tuple[int, int]]) -> None:
        try:
            async for entries in kafka.scan(ranges):
                for entry in entries:
                    for ending in waiting.ended_by(entry, entry.topic == decisions):
                        endings.put_nowait(ending)
        except Exception as error:
            endings.put_nowait(error)

    async def search_earlier() -> None:
        """A repeat of a decided id publishes nothing, so its decision is among the old ones."""
        await asyncio.sleep(0.25)
        numbers = list(range(len(kafka.partitions[Topic.DECISIONS])))
        homes = {DefaultPartitioner()(key, numbers, numbers) for key in waiting.by_id}
        await search(
            {each: span for each, span in bounds.items() if each.topic == decisions and each.partition in homes}
        )

    searches = [
        asyncio.create_task(search({each: (end, NO_END) for each, (_, end) in bounds.items()})),
        asyncio.create_task(search_earlier()),
    ]
    try:
        for _ in explanations:
            if isinstance(ending := await endings.get(), BaseException):
                raise ending
            yield ending
    finally:
        for task in searches:
            task.cancel()
        await asyncio.wait(searches)
