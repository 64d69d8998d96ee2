"""A Faust app that reads one topic and leaves committing to its caller."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import faust
from aiokafka import TopicPartition, errors
from aiokafka.consumer.fetcher import OffsetResetStrategy
from faust.app.base import BootStrategy
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message
from mode.threads import WorkerThread

from schemas.topics import Entry
from workers.stream.batches import NEVER_MS, commit_can_wait
from workers.stream.kafka import Kafka
from workers.stream.timeouts import answer_seconds


class Batch(Message):
    """All that one fetch brought of a partition. Faust spends more on a message than the judge does on a draft."""

    __slots__ = ("entries",)
    entries: Sequence[Entry]


class _DaemonThread(WorkerThread):
    """Faust cannot stop a consumer's thread that is still starting, and that must not keep the process alive."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.daemon = True


class Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return driver.AIOKafkaConsumerThread(self, loop=self.loop, beacon=self.beacon, Worker=_DaemonThread)

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        fetched = await super()._getmany(active_partitions, timeout)
        return {partition: [entries] for partition, entries in fetched.items()}

    def _to_message(self, tp: TP, record: Sequence[Entry]) -> Any:
        last, generation = record[-1], self.app.consumer_generation_id
        batch = Batch(tp.topic, tp.partition, last.offset, 0, 0, None, None, b"", None, tp=tp, generation_id=generation)
        batch.entries = record
        return batch

    async def seek_to_committed(self) -> Mapping[TP, int]:
        """Faust drops what it fetched during a rebalance, and goes back for it only where there is a commit.

        A commit on an earlier topic of this name counts as none.
        """
        app = cast(_App, self.app)
        mine = [TopicPartition(*tp) for tp in self.assignment()]
        progress = await app.kafka.progress(app.role, mine) if mine else {}
        committed = dict(await super().seek_to_committed())
        committed |= {tp: 0 for tp in committed if tp in progress and progress[tp].outdated}
        client = self._thread._ensure_consumer()

        async def rewind() -> None:
            if uncommitted := [tp for tp in client.assignment() if tp in committed and not committed[tp]]:
                # Not awaited: the positions are reset at once, and the fetcher looks them up when the broker answers.
                client._fetcher.request_offset_reset(uncommitted, OffsetResetStrategy.EARLIEST)

        await self._thread.call_thread(rewind)
        return committed

    def on_buffer_full(self, tp: TP) -> None:
        """A full queue already holds the fetcher back. Faust would also stop fetching, for a second at a time."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would report the commits that it does not make."""

    async def commit_offsets(self, offsets: Mapping[int, int], topic: str) -> bool:
        """Faust's own commit crashes the app on a passing error. This also raises a fatal error of the group."""
        client = self._thread._ensure_consumer()
        stamped = cast(_App, self.app).kafka.stamped({TopicPartition(topic, each): at for each, at in offsets.items()})

        async def commit() -> Exception | None:
            try:
                client._coordinator.check_errors()
                if offsets:
                    await client.commit(stamped)
            except errors.KafkaError as error:
                return error  # type: ignore[no-any-return]
            return None

        error = await self._thread.call_thread(commit)
        if error and not commit_can_wait(error):
            raise error
        return error is None


class _Transport(driver.Transport):
    Consumer = Consumer


class _ConsumerOnly(BootStrategy):
    enable_kafka_producer = False
    enable_web = False


class _App(faust.App):
    BootStrategy = _ConsumerOnly
    kafka: Kafka
    role: str


def faust_app(kafka: Kafka, role: str, folder: Path) -> faust.App:
    settings = kafka.settings
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    app = _App(
        kafka.group(role),
        broker=[f"kafka://{server}" for server in kafka.options["bootstrap_servers"]],
        broker_client_id="jurat",
        broker_credentials=_credentials(kafka.options),
        broker_session_timeout=settings.session_timeout_seconds,
        broker_rebalance_timeout=settings.session_timeout_seconds,
        broker_heartbeat_interval=min(1.0, settings.session_timeout_seconds / 3),
        broker_request_timeout=answer_seconds(settings),
        broker_max_poll_interval=NEVER_MS // 1000,
        consumer_auto_offset_reset="earliest",
        consumer_max_fetch_size=256 * 1024,
        stream_buffer_maxsize=4,
        stream_wait_empty=False,
        stream_recovery_delay=0,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        datadir=folder / "faust",
    )
    app.kafka, app.role = kafka, role
    app.transport = _Transport(app.conf.broker_consumer, app, loop=app.loop)
    return app


def _credentials(options: Mapping[str, Any]) -> Any:
    if "sasl_mechanism" in options:
        return faust.SASLCredentials(
            username=options["sasl_plain_username"],
            password=options["sasl_plain_password"],
            mechanism=options["sasl_mechanism"],
            ssl_context=options.get("ssl_context"),
        )
    return faust.SSLCredentials(options["ssl_context"]) if "ssl_context" in options else None
