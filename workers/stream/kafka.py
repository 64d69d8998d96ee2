"""One process's connections to Kafka: publishing, offsets and plain reads."""

import asyncio
import logging
import random
import ssl
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, AIOKafkaProducer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.partitioner import murmur2
from aiokafka.structs import OffsetAndMetadata
from tenacity import AsyncRetrying, retry_if_exception, stop_after_delay, stop_never, wait_fixed

from schemas import limits
from schemas.errors import BadInput, Unavailable
from schemas.record import Record
from schemas.settings.kafka import KafkaSettings
from schemas.topics import Entry, Topic
from workers.stream.metadata import Metadata, read_metadata
from workers.stream.security import connection_options, explain
from workers.stream.timeouts import CONNECT_SECONDS, answer_seconds, limit_connecting, never_expire

log = logging.getLogger(__name__)

REQUEST_SECONDS = 30
NO_END = 2**62
"""The end of a range that is scanned until the caller stops."""
_CLOSE_SECONDS = 3


class Outgoing(NamedTuple):
    topic: Topic
    value: bytes
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes]] = ()
    timestamp: int | None = None


class Progress(NamedTuple):
    """How far a consumer group has come in a partition."""

    committed: int
    """0 if it has no commit on this topic."""
    first: int
    end: int
    outdated: bool
    """Kafka holds a commit that was made on an earlier topic of this name."""

    @property
    def start(self) -> int:
        """The first offset that is left to read."""
        return max(self.committed, self.first)

    @property
    def expired(self) -> range:
        """The offsets that were deleted unread."""
        return range(self.committed, self.first)


_hash = lru_cache(maxsize=16_384)(murmur2)


def _partition_of(key: bytes | None, partitions: list[int], available: list[int]) -> int:
    """Kafka's usual choice, with the hash remembered: one id is the key of seven records or more."""
    return partitions[(_hash(key) & 0x7FFFFFFF) % len(partitions)] if key else random.choice(available or partitions)


def passing(error: BaseException) -> bool:
    """Whether a Kafka error is of the kind that ends when the broker is back."""
    return isinstance(error, errors.KafkaTimeoutError | TimeoutError) or bool(getattr(error, "retriable", False))


_WHILE_PASSING = retry_if_exception(passing)


class Kafka:
    """With `retry_forever` it waits out a broker's absence. Without, it raises Unavailable after REQUEST_SECONDS."""

    def __init__(self, settings: KafkaSettings, retry_forever: bool) -> None:
        self.settings, self.retry_forever = settings, retry_forever
        limit_connecting()
        self.options = connection_options(settings)
        self.options["request_timeout_ms"] = int(answer_seconds(settings) * 1000)
        self.admin = AIOKafkaAdminClient(**self.options)
        # Kafka answers a connection's requests in order, so questions never share one with a waiting fetch.
        # aiokafka does not look for a new leader when such a question times out, so it is told to keep looking.
        self.offsets = AIOKafkaConsumer(
            **self.options, isolation_level="read_committed", metadata_max_age_ms=CONNECT_SECONDS * 1000
        )
        self.client = AIOKafkaClient(**self.options)
        self.cluster_id = ""
        self.topic_ids: dict[Topic, str] = {}
        self.partitions: dict[Topic, list[TopicPartition]] = {}
        self.producer = AIOKafkaProducer(
            **self.options,
            partitioner=_partition_of,
            enable_idempotence=True,
            max_batch_size=512 * 1024,
            max_request_size=limits.MESSAGE_BYTES,
        )
        never_expire(self.producer)
        self._names = {topic: f"{settings.prefix}.{topic}" for topic in Topic}
        self._topics = {name: topic for topic, name in self._names.items()}

    def name(self, topic: Topic) -> str:
        return self._names[topic]

    def topic(self, name: str) -> Topic:
        return self._topics[name]

    def group(self, role: str) -> str:
        return f"{self.settings.prefix}.{role}"

    async def publish(self, topic: Topic, record: Record, key: str | None = None) -> None:
        """Returns once Kafka has the record."""
        await self.deliver([Outgoing(topic, record.encode(), key.encode() if key else None)])

    async def publish_all(self, topic: Topic, records: Iterable[Record]) -> None:
        await self.deliver([Outgoing(topic, record.encode()) for record in records])

    async def deliver(self, messages: Sequence[Outgoing]) -> None:
        """Returns once Kafka has every message, in order within a partition. A message may be stored twice."""
        while True:
            try:
                return await self._deliver(messages)
            except (errors.KafkaError, TimeoutError) as error:
                if not (self.retry_forever and passing(error)):
                    raise Unavailable(f"Kafka did not take a record: {explain(error, self.settings)}") from None
                log.warning("Kafka is not taking records (%s); trying again", type(error).__name__)
                await asyncio.sleep(1)

    async def _deliver(self, messages: Sequence[Outgoing]) -> None:
        send, names = self.producer.send, self._names
        receipts = [
            await send(names[topic], value, key, timestamp_ms=timestamp, headers=list(headers))
            for topic, value, key, headers, timestamp in messages
        ]
        # An idempotent producer retries for as long as it takes.
        async with asyncio.timeout(None if self.retry_forever else REQUEST_SECONDS):
            for receipt in receipts:
                await receipt

    @asynccontextmanager
    async def consumer(self, **options: Any) -> AsyncIterator[AIOKafkaConsumer]:
        """A consumer that starts at the earliest record, sees no aborted ones, and commits only when told."""
        usual = {
            "auto_offset_reset": "earliest",
            "enable_auto_commit": False,
            "isolation_level": "read_committed",
            "fetch_max_wait_ms": 250,
            "fetch_max_bytes": 2 * 1024 * 1024,
        }
        consumer = AIOKafkaConsumer(**self.options, **usual | options)
        try:
            await self.insist(consumer.start)
            yield consumer
        finally:
            await close_quickly(consumer.stop())

    async def insist(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        """The result of `await request(...)`, tried again through passing errors."""

        async def once() -> Any:
            async with asyncio.timeout(REQUEST_SECONDS):
                return await request(*args, **kwargs)

        stop = stop_never if self.retry_forever else stop_after_delay(REQUEST_SECONDS)
        try:
            return await AsyncRetrying(retry=_WHILE_PASSING, wait=wait_fixed(0.2), stop=stop, reraise=True)(once)
        except (errors.KafkaError, TimeoutError) as error:
            raise Unavailable(explain(error, self.settings)) from None

    async def metadata(self) -> Metadata:
        found: Metadata = await self.insist(read_metadata, self.client, list(self._topics))
        return found

    async def bounds(self, partitions: Sequence[TopicPartition]) -> dict[TopicPartition, tuple[int, int]]:
        """Each partition's first offset, and the offset after its last committed record."""
        first = await self.insist(self.offsets.beginning_offsets, partitions)
        end = await self.ends(partitions)
        return {partition: (first[partition], end[partition]) for partition in partitions}

    async def ends(self, partitions: Sequence[TopicPartition]) -> dict[TopicPartition, int]:
        return dict(await self.insist(self.offsets.end_offsets, partitions))

    async def offset_at(self, partition: TopicPartition, timestamp: int) -> int | None:
        """The offset of the first record at or after a time, if there is one."""
        found = (await self.insist(self.offsets.offsets_for_times, {partition: timestamp}))[partition]
        return None if found is None else int(found.offset)

    def stamped(self, offsets: Mapping[TopicPartition, int]) -> dict[TopicPartition, OffsetAndMetadata]:
        """Offsets to commit. Each carries its topic's id, since a worker may commit once more after a topic is gone."""
        return {each: OffsetAndMetadata(at, self.topic_ids[self.topic(each.topic)]) for each, at in offsets.items()}

    async def unfinished(
        self, role: str, partitions: Sequence[TopicPartition]
    ) -> dict[TopicPartition, tuple[int, int]]:
        """The range of offsets that a role has not committed."""
        return {each: (found.start, found.end) for each, found in (await self.progress(role, partitions)).items()}

    async def progress(self, role: str, partitions: Sequence[TopicPartition]) -> dict[TopicPartition, Progress]:
        async def fetch() -> Any:
            offsets = await self.admin.list_consumer_group_offsets(self.group(role), partitions=partitions)
            if len(offsets) < len(partitions):
                # aiokafka passes over an error of the whole group, such as a coordinator that is still loading.
                raise errors.CoordinatorNotAvailableError
            return offsets

        committed, found = await self.insist(fetch), {}
        for partition, (first, end) in (await self.bounds(partitions)).items():
            offset, stamp = committed[partition]
            topic_id = self.topic_ids[self.topic(partition.topic)]
            outdated = offset > end or bool(stamp and topic_id and stamp != topic_id)
            found[partition] = Progress(0 if outdated else max(0, offset), first, end, outdated)
        return found

    async def read(self, topic: Topic) -> AsyncIterator[Entry]:
        """What a topic holds now."""
        async for entries in self.scan(await self.bounds(self.partitions[topic])):
            for entry in entries:
                yield entry

    async def scan(
        self, ranges: Mapping[TopicPartition, tuple[int, int]], **options: Any
    ) -> AsyncIterator[list[Entry]]:
        """The entries in each partition's range of offsets, a batch of one partition at a time."""
        wanted = {partition: end for partition, (start, end) in ranges.items() if start < end}
        if not wanted:
            return
        async with self.consumer(**options) as consumer:
            consumer.assign(list(wanted))
            for partition in wanted:
                consumer.seek(partition, ranges[partition][0])
            silent_polls = 0
            while wanted:
                fetched = await consumer.getmany(*wanted, timeout_ms=250)
                silent_polls = 0 if fetched or NO_END in wanted.values() else silent_polls + 1
                if silent_polls > 4 * REQUEST_SECONDS and not self.retry_forever:
                    raise Unavailable(explain(TimeoutError(), self.settings))
                for partition, end in list(wanted.items()):
                    if entries := [entry for entry in fetched.get(partition, ()) if entry.offset < end]:
                        yield entries
                    if await self.insist(consumer.position, partition) >= end:
                        consumer.pause(partition)
                        del wanted[partition]

    async def entries_at(self, offsets: Mapping[TopicPartition, int]) -> dict[TopicPartition, Entry]:
        """The entry at each offset, where there is one."""
        ranges = {partition: (offset, offset + 1) for partition, offset in offsets.items()}
        batches = self.scan(ranges, max_partition_fetch_bytes=16 * 1024, fetch_max_wait_ms=20)
        return {TopicPartition(entry.topic, entry.partition): entry async for (entry,) in batches}


async def close_quickly(closing: Any) -> None:
    """A client that cannot reach its broker would try to for ever."""
    with suppress(errors.KafkaError, TimeoutError):
        await asyncio.wait_for(closing, _CLOSE_SECONDS)


@asynccontextmanager
async def open_kafka(settings: KafkaSettings, retry_forever: bool) -> AsyncIterator[Kafka]:
    try:
        kafka = Kafka(settings, retry_forever)
    except (OSError, ssl.SSLError) as error:
        raise BadInput(f"kafka.ca_file, cert_file or key_file cannot be read: {error}") from None
    async with AsyncExitStack() as stack:
        for stop in (kafka.admin.close, kafka.client.close, kafka.offsets.stop, kafka.producer.stop):
            stack.push_async_callback(lambda stop=stop: close_quickly(stop()))  # type: ignore[misc]
        await _first_contact(kafka)
        await asyncio.gather(*map(kafka.insist, (kafka.client.bootstrap, kafka.offsets.start, kafka.producer.start)))
        try:
            yield kafka
        except* errors.KafkaError as failures:
            raise Unavailable(explain(failures.exceptions[0], settings)) from None


async def _first_contact(kafka: Kafka) -> None:
    """A wrong address or password is named at once, even by a worker that retries for ever."""
    failure: Exception = TimeoutError()
    with suppress(TimeoutError):
        async with asyncio.timeout(CONNECT_SECONDS * len(kafka.options["bootstrap_servers"])):
            while passing(failure):
                try:
                    await kafka.admin.start()
                    return
                except errors.KafkaError as error:
                    failure = error
                    await asyncio.sleep(0.25)
    raise Unavailable(explain(failure, kafka.settings))
