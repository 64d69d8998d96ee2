"""Stopping a process whose topic was deleted or recreated, since its offsets and views are of the old one."""

import asyncio
from contextlib import suppress

from schemas.errors import Unavailable
from workers.stream.kafka import Kafka

_SECONDS = 1


async def watch_topics(kafka: Kafka) -> None:
    """Run until cancelled, or raise Unavailable."""
    missed_before: set[str] = set()
    while True:
        await asyncio.sleep(_SECONDS)
        found = None
        # An absent broker is reported by whatever needs it.
        with suppress(Unavailable):
            found = (await kafka.metadata()).topics
        if found is None:
            continue
        ids = {kafka.name(topic): id for topic, id in kafka.topic_ids.items()}
        missed = ids.keys() - found.keys()
        recreated = {name for name, each in found.items() if each.id and ids[name] not in ("", each.id)}
        # One broker of several may not have heard of a new topic yet, so a topic must be missed twice.
        if changed := recreated | (missed & missed_before):
            raise Unavailable(
                f"{', '.join(sorted(changed))} was deleted or recreated while this was running; start it again, "
                "and it reads the new topic from its first record"
            )
        missed_before = missed
