"""Publishing a backup to topics that hold nothing that it could be mixed up with."""

import time
from collections import Counter

from schemas.backup import SavedRecord
from schemas.errors import BadInput, Unavailable
from schemas.labels import Erasure
from schemas.record import Record
from schemas.topics import Topic
from workers.archive.backup import Backup
from workers.rubrics.history import RubricHistory
from workers.rubrics.rubric_store import RubricStore
from workers.rubrics.startup import SETTINGS
from workers.stream.kafka import Kafka, Outgoing

# A running monitor answers labels, and a retune answers drift, so each finds its earlier answers already there.
_AFTER_RUBRICS = (Topic.ACCESS, Topic.ITEMS, Topic.ROUNDS, Topic.DRIFT, Topic.LABELS, Topic.VOTES)
_DERIVED = (b'"kind":"finding"', b'"kind":"frozen_set"')
_CURE = "restore under a new kafka.prefix, or on another broker"
_BATCH = 5000


async def restore(kafka: Kafka, store: RubricStore, backup: Backup, by: str) -> Counter[Topic]:
    """How many records each topic gained. Running it again finishes a run that was killed, and repeats nothing."""
    await store.follower.catch_up()
    saved = RubricHistory()
    saved.read(record.raw() for record in backup[Topic.RUBRICS])
    plan = {Topic.RUBRICS: [Outgoing(Topic.RUBRICS, each.encode()) for each in _lacking(store.history, saved, by)]}
    # Kafka 4 refuses a record that is stamped over an hour ahead, which an older broker took.
    now = int(time.time() * 1000)
    for topic in _AFTER_RUBRICS:
        missing = await _missing(kafka, topic, backup[topic])
        plan[topic] = [Outgoing(topic, each.raw(), each.key, (), min(each.timestamp, now)) for each in missing]
    for messages in plan.values():
        for start in range(0, len(messages), _BATCH):
            await kafka.deliver(messages[start : start + _BATCH])
    await store.follower.catch_up()
    if any(not _ids(saved, name) <= _ids(store.history, name) for name in saved.lineages):
        raise Unavailable("a worker wrote to the rubric history during the restore; run this again")
    return Counter({topic: len(messages) for topic, messages in plan.items()})


async def _missing(kafka: Kafka, topic: Topic, saved: list[SavedRecord]) -> list[SavedRecord]:
    """What is there must be the backup's own start, apart from tokens and what the monitor works out for itself."""
    values = [record.raw() for record in saved]
    present = [entry.value or b"" async for entry in kafka.read(topic)]
    if topic in (Topic.ACCESS, Topic.DRIFT):
        there = set(present)
        return [record for record, value in zip(saved, values, strict=True) if value not in there]
    done, matched = 0, set()
    for value in present:
        if done < len(values) and value == values[done]:
            done += 1
            matched.add(value)
        elif value not in matched and not (topic is Topic.ITEMS and any(kind in value for kind in _DERIVED)):
            raise BadInput(f"{kafka.name(topic)} holds records that the backup lacks, and could overrule; {_CURE}")
    return saved[done:]


def _ids(history: RubricHistory, criterion: str) -> set[str]:
    lineage = history.lineages.get(criterion)
    return {event.id for event in lineage.events} if lineage else set()


def _lacking(present: RubricHistory, saved: RubricHistory, by: str) -> list[Record]:
    """The saved history, as the next steps of the present one. It replaces only what start-up wrote."""
    records: list[Record] = [Erasure(digest=each) for each in sorted(saved.erasures - present.erasures)]
    for name, lineage in saved.lineages.items():
        events, ids, there = lineage.events, _ids(saved, name), present.lineages.get(name)
        if ids <= _ids(present, name):
            continue
        if there and any(event.by != SETTINGS and event.id not in ids for event in there.events):
            raise BadInput(f"the rubric of {name} has a history here that the backup lacks; {_CURE}")
        if there:
            first = events[0].model_copy(update={"action": "restored", "note": f"Restored from a backup by {by}."})
            events = [first, *events[1:]]
        steps = enumerate(events, there.steps if there else 0)
        records += [event.model_copy(update={"step": step}) for step, event in steps]
    # The topics keep their own installation's id, so that its workers can still start.
    own, there_already = (
        {"installation": present.installation} if present.installation else {},
        {each.at for each in present.settings_seen},
    )
    records += [each.model_copy(update=own) for each in saved.settings_seen if each.at not in there_already]
    return records
