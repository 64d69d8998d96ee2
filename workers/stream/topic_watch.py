"""Stopping a process whose topic was deleted or recreated, since its offsets and views are of the old one."""

import asyncio
from contextlib import suppress

from aiokafka import TopicPartition

from schemas.errors import Unavailable
from workers.stream.kafka import Kafka

_SECONDS = 1


async def watch_topics(kafka: Kafka) -> None:
    """Run until cancelled, or raise Unavailable."""
    watch = _Watch(kafka)
    changed: set[str] = set()
    while not changed:
        await asyncio.sleep(_SECONDS)
        # An absent broker is reported by whatever needs it.
        with suppress(Unavailable):
            changed = await watch.changed()
    raise Unavailable(
        f"{', '.join(sorted(changed))} was deleted or recreated while this was running; start it again, "
        "and it reads the new topic from its first record"
    )


class _Watch:
    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka
        self._ids = {kafka.name(topic): id for topic, id in kafka.topic_ids.items()}
        self._without_ids = [
            each for topic, id in kafka.topic_ids.items() if not id for each in kafka.partitions[topic]
        ]
        self._missed: set[str] = set()
        self._ends: dict[TopicPartition, int] = {}

    async def changed(self) -> set[str]:
        found = (await self._kafka.metadata()).topics
        missed_before, self._missed = self._missed, self._ids.keys() - found.keys()
        changed = {name for name, each in found.items() if each.id and self._ids[name] not in ("", each.id)}
        # One broker of several may not have heard of a new topic yet, so a topic must be missed twice.
        changed |= self._missed & missed_before
        if self._without_ids and not self._missed:
            # With no id, a new topic is known only by being shorter than the old one.
            before, self._ends = self._ends, await self._kafka.ends(self._without_ids)
            changed |= {each.topic for each, end in before.items() if self._ends[each] < end}
        return changed
