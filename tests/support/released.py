"""Puts what Jurat 0.1.0 stored onto a Site. tests/fixtures/0.1.0/README.md says what that is.

The topics are written with aiokafka alone, so that today's code has no part in how they look.
"""

import gzip
import hashlib
import json
import re
import tarfile
import time
import tomllib
from collections import defaultdict
from contextlib import AsyncExitStack
from datetime import datetime, timedelta
from pathlib import Path

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic, RecordsToDelete

from tests.support.site import eventually

FOLDER = Path(__file__).parents[1] / "fixtures" / "0.1.0"
BACKUP = FOLDER / "backup.jsonl.gz"
PREFIX = "released"


def parse(name, text):
    return [json.loads(line) for line in text.splitlines()] if ".jsonl" in name else json.loads(text)


def saved(name):
    """A JSON or JSON Lines file of the fixture."""
    content = (FOLDER / name).read_bytes()
    return parse(name, gzip.decompress(content) if name.endswith(".gz") else content)


def configure(site):
    """Give the site the saved settings, apart from its own broker, prefix, model server and port."""
    tables = tomllib.loads((FOLDER / "jurat.toml").read_text())
    del tables["kafka"]["bootstrap"], tables["kafka"]["prefix"], tables["models"]["default"]["base_url"]
    del tables["console"]["port"]
    site.configure(**tables)


async def load(site):
    """The site as 0.1.0 left it a minute ago, with no data_dir. The site's topics must not exist yet.

    Every time moves by the same amount, on the records and inside them, so the state is the same on any date.
    """
    configure(site)
    records = saved("records.jsonl.gz")
    seconds = int(time.time()) - 60 - max(record["timestamp"] for record in records) // 1000
    await _write_topics(site, _moved(records, seconds), {})


async def load_with_data_dir(site):
    """The site as 0.1.0 left it, with its data_dir. The site's topics must not exist yet.

    A view knows its topics by their timestamps, so no time can move. Instead, nothing expires or falls due.
    """
    configure(site)
    site.configure(kafka={"retention_days": 36_500}, review={"every_days": 0}, monitor={"rejudge_hours": 0})
    await _write_topics(site, saved("records.jsonl.gz"), {"retention.ms": "-1"})
    data_dir = site.settings.data_dir
    with tarfile.open(FOLDER / "data_dir.tar.xz") as archive:
        archive.extractall(data_dir, filter="data")
    (data_dir / "views" / PREFIX).rename(data_dir / "views" / site.prefix)


def _moved(records, seconds):
    """The records as they would be if the run had been made that much later."""
    later = timedelta(seconds=seconds)
    rounds = [json.loads(record["value"]) for record in records if record["topic"] == "rounds"]
    new_keys = {
        _task_key(round, item, timedelta()): _task_key(round, item, later)
        for round in rounds
        for item in round.get("items", ())
    }

    def value(text):
        text = re.sub(
            r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d",
            lambda found: (datetime.fromisoformat(found[0]) + later).isoformat(),
            text,
        )
        return re.sub(r'(?<="task":")\w+', lambda found: new_keys.get(found[0], found[0]), text)

    def header(name, text):
        if name != "source":
            return name, text
        place, _, timestamp = text.rpartition(":")
        return name, f"{place}:{int(timestamp) + 1000 * seconds}"

    return [
        record
        | {
            "timestamp": record["timestamp"] + 1000 * seconds,
            "value": value(record["value"]),
            "headers": [header(*each) for each in record["headers"]],
        }
        for record in records
    ]


def _task_key(round, item, later):
    """How 0.1.0 names a round's draft in an assignment or a skip. The name depends on when the round was drawn."""
    drawn_at = datetime.fromisoformat(round["created_at"]) + later
    named = "\0".join([round["id"], str(drawn_at.timestamp()), item["item_id"], "1"])
    return "t" + hashlib.blake2b(named.encode(), digest_size=8).hexdigest()


async def _write_topics(site, records, config):
    """Create the topics with 0.1.0's settings under `config`, and put each record at its saved offset."""
    connection = {"bootstrap_servers": site.tables["kafka"]["bootstrap"]}
    topics = {f"{site.prefix}.{name}": topic for name, topic in saved("topics.json").items()}
    by_partition = defaultdict(list)
    for record in records:
        # A dead letter names the topic of its source in full.
        value = record["value"].replace(f'"topic":"{PREFIX}.', f'"topic":"{site.prefix}.')
        by_partition[_partition_of(site, record)].append(record | {"value": value})

    async with (
        AsyncExitStack() as stack,
        AIOKafkaProducer(**connection, enable_idempotence=True) as plain,
        AIOKafkaProducer(**connection, transactional_id=site.prefix) as transactional,
        AIOKafkaConsumer(**connection) as consumer,
    ):
        admin = AIOKafkaAdminClient(**connection)
        stack.push_async_callback(admin.close)
        await admin.start()
        new = [
            NewTopic(name, len(topic["partitions"]), 1, topic_configs=topic["config"] | config)
            for name, topic in topics.items()
        ]
        assert not any(code for _, code, *_ in (await admin.create_topics(new)).topic_errors), "the topics exist"

        async def topics_are_ready():
            # A broker hears of a new topic a moment after the controller has made it.
            return topics.keys() <= await consumer.topics()

        await eventually(topics_are_ready)
        for partition, held in by_partition.items():
            copies = [record for record in held if "copy-of" in dict(record["headers"])]
            if copies:
                await _write_as_erasure_did(admin, plain, transactional, consumer, partition, copies)
            await _send(plain, partition, held[len(copies) :])

    for group, offsets in saved("committed.json").items():
        committed = {_partition_of(site, each): (each["offset"], each["metadata"]) for each in offsets}
        async with AIOKafkaConsumer(
            **connection, group_id=f"{site.prefix}.{group}", enable_auto_commit=False
        ) as member:
            member.assign(list(committed))
            await member.commit(committed)
    # A site deletes its topics only if it has connected.
    await site.kafka()


async def _write_as_erasure_did(admin, plain, transactional, consumer, partition, copies):
    """Deleted records, then the copies in a transaction, whose marker takes the offset after them."""
    first, marker = copies[0]["offset"], copies[-1]["offset"] + 1
    for _ in range(first):
        await plain.send(partition.topic, b"deleted", partition=partition.partition)
    await plain.flush()
    await admin.delete_records({partition: RecordsToDelete(first)})
    async with transactional.transaction():
        await _send(transactional, partition, copies)

    async def marker_is_written():
        return (await consumer.end_offsets([partition]))[partition] > marker

    await eventually(marker_is_written)


async def _send(producer, partition, records):
    receipts = [
        await producer.send(
            partition.topic,
            _as_bytes(record["value"]),
            record["key"] and _as_bytes(record["key"]),
            partition.partition,
            record["timestamp"],
            [(name, _as_bytes(value)) for name, value in record["headers"]],
        )
        for record in records
    ]
    assert [(await receipt).offset for receipt in receipts] == [record["offset"] for record in records]


def _partition_of(site, row):
    return TopicPartition(f"{site.prefix}.{row['topic']}", row["partition"])


def _as_bytes(text):
    return text.encode(errors="surrogateescape")
