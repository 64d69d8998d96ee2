"""Creating the topics, and refusing existing ones whose settings would lose records."""

import asyncio
from typing import Any

from aiokafka import TopicPartition, errors
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from schemas import limits
from schemas.errors import BadInput, Unavailable
from schemas.settings.kafka import KafkaSettings
from schemas.topics import DAY_MS, LEDGER_MARGIN_MS, PERMANENT, SINGLE_PARTITION, Topic
from workers.stream.kafka import Kafka
from workers.stream.security import explain

_KEYED_ALIKE = (Topic.DRAFTS, Topic.CRITIQUES, Topic.PROPOSALS)
_WRITTEN_BY_OTHERS = {Topic.EXPLANATIONS, Topic.PAIRS, Topic.LABELS, Topic.VOTES, Topic.VERDICTS}
_FORGETTABLE = {Topic.STATUS, Topic.SHADOW}


def decision_window_ms(settings: KafkaSettings) -> int:
    return int(settings.retention_days * DAY_MS)


def retention_ms(topic: Topic, settings: KafkaSettings) -> int:
    if topic in PERMANENT:
        return -1
    if topic is Topic.STATUS:
        return 3_600_000
    return decision_window_ms(settings) + (LEDGER_MARGIN_MS if topic is Topic.PROPOSALS else 0)


async def provision(kafka: Kafka) -> None:
    """Create what is missing, check what is there, and note each topic's partitions."""
    configs = await _configs(kafka)
    if missing := [topic for topic in Topic if topic not in configs]:
        await _create(kafka, missing)
    for _ in range(300):
        described = await kafka.insist(kafka.admin.describe_topics, [kafka.name(topic) for topic in configs])
        if len(configs) == len(Topic) and all(topic["partitions"] for topic in described):
            break
        # A broker hears of a new topic a moment after the controller has made it.
        await asyncio.sleep(0.1 if len(described) == len(Topic) else 0.03)
        configs = await _configs(kafka)
    else:
        raise Unavailable(f"the topics {kafka.settings.prefix}.* were created but did not appear")
    for each in described:
        partitions = [TopicPartition(each["topic"], number) for number in range(len(each["partitions"]))]
        kafka.partitions[kafka.topic(each["topic"])] = partitions
    problems = [problem for topic in Topic for problem in _problems(kafka, topic, configs[topic])]
    if problems:
        raise BadInput("\n  ".join(["these topics are unsafe; alter them, or choose another kafka.prefix:", *problems]))


async def _configs(kafka: Kafka) -> dict[Topic, dict[str, str]]:
    """The settings of the topics that exist. Unlike a metadata request, this never makes a broker create one."""
    resources = [ConfigResource(ConfigResourceType.TOPIC, kafka.name(topic)) for topic in Topic]
    (response,) = await kafka.insist(kafka.admin.describe_configs, resources)
    found = {}
    for code, _, _, name, entries in response.resources:
        if code == 0:
            found[kafka.topic(name)] = {entry[0]: entry[1] for entry in entries}
        elif code != errors.UnknownTopicOrPartitionError.errno:
            raise Unavailable(explain(errors.for_code(code)(f"DescribeConfigs on {name}"), kafka.settings))
    return found


async def _create(kafka: Kafka, topics: list[Topic]) -> None:
    settings = kafka.settings
    brokers = len((await kafka.insist(kafka.admin.describe_cluster))["brokers"])
    replication = settings.replication or min(3, brokers)
    new = [
        NewTopic(
            kafka.name(topic),
            1 if topic in SINGLE_PARTITION else settings.partitions,
            replication,
            topic_configs=_new_config(topic, settings, replication),
        )
        for topic in topics
    ]
    response = await kafka.insist(kafka.admin.create_topics, new)
    for name, code, *message in response.topic_errors:
        if code not in (0, errors.TopicAlreadyExistsError.errno):
            raise Unavailable(explain(errors.for_code(code)(f"Create on {name}: {message[0]}"), settings))


def _new_config(topic: Topic, settings: KafkaSettings, replication: int) -> dict[str, Any]:
    retention = retention_ms(topic, settings)
    config = {
        "cleanup.policy": "delete",
        "retention.ms": retention,
        "retention.bytes": -1,
        "max.message.bytes": limits.MESSAGE_BYTES + 64 * 1024,
        "message.timestamp.type": "CreateTime",
        "min.insync.replicas": max(1, replication - 1),
        "unclean.leader.election.enable": "false",
    }
    if topic not in PERMANENT:
        # Kafka deletes whole segments, so a record outlives its retention by up to one.
        config["segment.ms"] = min(DAY_MS, max(retention, 600_000))
    elif replication == 1:
        # With no replica, only the disk stands between a label and a power cut.
        config["flush.messages"] = 1
    return {key: str(value) for key, value in config.items()}


def _problems(kafka: Kafka, topic: Topic, config: dict[str, str]) -> list[str]:
    if topic in _FORGETTABLE:
        return []
    found, partitions = [], len(kafka.partitions[topic])
    if "compact" in config["cleanup.policy"]:
        found.append("is compacted, which drops records; set cleanup.policy=delete")
    if topic in PERMANENT or topic is Topic.PROPOSALS:
        needed, has = retention_ms(topic, kafka.settings), int(config["retention.ms"])
        if has >= 0 and (needed < 0 or has < needed):
            found.append(
                f"has a retention of {has / DAY_MS:g} days, so records would be lost; set retention.ms={needed}"
            )
        if int(config["retention.bytes"]) >= 0:
            found.append("deletes records by size; set retention.bytes=-1")
    if topic in SINGLE_PARTITION and partitions != 1:
        found.append(f"has {partitions} partitions, and its order needs exactly one")
    if topic in _KEYED_ALIKE and partitions != (expected := len(kafka.partitions[Topic.PROPOSALS])):
        found.append(f"has {partitions} partitions, and needs the same {expected} as {kafka.name(Topic.PROPOSALS)}")
    if topic not in _WRITTEN_BY_OTHERS and int(config["max.message.bytes"]) < limits.MESSAGE_BYTES:
        found.append(f"would refuse a large record; set max.message.bytes={limits.MESSAGE_BYTES + 64 * 1024}")
    if topic in (Topic.PROPOSALS, *PERMANENT) and config["unclean.leader.election.enable"] == "true":
        found.append("may lose records when its leader changes; set unclean.leader.election.enable=false")
    return [f"{kafka.name(topic)} {problem}" for problem in found]
