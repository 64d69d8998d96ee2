"""Erasing an id from the topics that never expire, and from this machine's views and caches."""

import sys
import time
from collections.abc import Hashable, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import orjson

from schemas.dead_letters import ids_in
from schemas.errors import Unavailable
from schemas.labels import Erasure, case_family, id_digest
from schemas.rubrics import RubricEvent
from schemas.settings import Settings
from schemas.topics import Topic
from workers.archive.rewrite import rewrite
from workers.rubrics.history import decode
from workers.stream.follower import Follower
from workers.stream.kafka import Kafka
from workers.views.guarded import GuardedView
from workers.views.reply_cache import ReplyCache, cache_file
from workers.views.view import truncate_log

_HOLDING_IDS = (Topic.LABELS, Topic.ROUNDS, Topic.RUBRICS, Topic.VOTES, Topic.ITEMS)
"""Items go last: a second run finds the synthesised cases there."""
_TRIES = 4


class Erased(NamedTuple):
    ids: set[str]
    """With those of the synthesised cases that borrowed their contexts."""
    records: dict[Topic, int]
    """How many of each topic were dropped or changed."""


async def erase(kafka: Kafka, ids: set[str]) -> Erased:
    """Take the ids out of the topics. Running it again finishes a run that was killed."""
    ids = ids | await _cases_from(kafka, ids)
    digests = {id_digest(each).hex() for each in ids}
    # The marks go first: from then on no worker shows the ids or copies them again.
    for topic in (Topic.RUBRICS, Topic.ITEMS, Topic.VOTES):
        await _mark(kafka, topic, digests)
    found = {topic: await _clean_topic(kafka, topic, ids) for topic in _HOLDING_IDS}
    return Erased(ids, found)


async def _cases_from(kafka: Kafka, ids: set[str]) -> set[str]:
    families = set(map(case_family, ids))
    stored = {str(_fields(entry.value).get("item_id")) async for entry in kafka.read(Topic.ITEMS)}
    return {each for each in stored if each.rpartition("-")[0] in families}


async def _clean_topic(kafka: Kafka, topic: Topic, ids: set[str]) -> int:
    """Rewrite it until it is clean, since a label for one of the ids may arrive during a rewrite."""
    scrub, found = partial(_scrubbed, topic, ids), 0
    for _ in range(_TRIES):
        started = time.monotonic()
        if not (count := sum([scrub(entry.value) != entry.value async for entry in kafka.read(topic)])):
            return found
        seconds_to_read, found = time.monotonic() - started, found + count
        await rewrite(kafka, topic, scrub, partial(_subject, topic), seconds_to_read)
    raise Unavailable(f"records of the id keep arriving on {kafka.name(topic)}; stop them, and try again")


async def _mark(kafka: Kafka, topic: Topic, digests: set[str]) -> None:
    marked = {
        _fields(entry.value).get("digest") async for entry in kafka.read(topic) if b'"erasure"' in (entry.value or b"")
    }
    await kafka.publish_all(topic, [Erasure(digest=digest) for digest in sorted(digests - marked)])


def _fields(value: bytes | None) -> dict[str, Any]:
    try:
        fields = orjson.loads(value or b"")
    except ValueError:
        return {}
    return fields if isinstance(fields, dict) else {}


def _scrubbed(topic: Topic, ids: set[str], value: bytes | None) -> bytes | None:
    if topic is Topic.RUBRICS and isinstance(event := decode(value), RubricEvent):
        kept = event.without(ids.__contains__)
        return value if kept is event else kept.encode()
    if not ids.isdisjoint(named := ids_in(topic, value)):
        return None
    if not (fields := _fields(value)):
        # Anyone may publish a broken record. One that names no text may still hold the id and what was said of it.
        return None if not named and any(orjson.dumps(each) in (value or b"") for each in ids) else value
    if topic is Topic.ROUNDS and isinstance(drawn := fields.get("items"), list):
        others = [each for each in drawn if not (isinstance(each, dict) and str(each.get("item_id")) in ids)]
        return value if len(others) == len(drawn) else orjson.dumps(fields | {"items": others})
    return value


def _subject(topic: Topic, value: bytes | None) -> Hashable:
    fields = _fields(value)
    parts = {
        Topic.LABELS: ("item_id", "criterion", "rater"),
        Topic.ITEMS: ("item_id",),
        Topic.VOTES: ("pair_id", "rater"),
    }
    return hash(tuple(str(fields.get(name)) for name in parts.get(topic, ())))


async def erase_from_disk(settings: Settings, views: Sequence[Follower[GuardedView]], ids: set[str]) -> None:
    """A view drops the id when it reads the mark. Its write-ahead log holds the old pages until it is cut."""
    if cache_file(settings).exists():
        with closing(ReplyCache(settings)) as cache:
            cache.empty()
    for follower in views:
        await follower.catch_up()
        view = follower.view
        waiting = view.rejected(sys.maxsize)
        view.clear_rejected([row for row in waiting if _scrubbed(Topic(row.topic), ids, row.value) is None])
        if not truncate_log(view.path):
            raise Unavailable(f"{view.path} is busy, so its log may still hold the id; run this again")
