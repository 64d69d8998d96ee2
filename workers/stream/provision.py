"""Creating the topics, and mending or refusing existing ones whose settings would lose records."""

import asyncio
import logging

from aiokafka import TopicPartition, errors
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from schemas import limits
from schemas.errors import BadInput, Unavailable
from schemas.settings.kafka import KafkaSettings
from schemas.topics import DAY_MS, LEDGER_MARGIN_MS, PERMANENT, SINGLE_PARTITION, Topic
from workers.stream.kafka import REQUEST_SECONDS, Kafka
from workers.stream.security import explain
from workers.stream.topic_config import own_config, set_config

log = logging.getLogger(__name__)

_KEYED_ALIKE = (Topic.DRAFTS, Topic.CRITIQUES, Topic.PROPOSALS)
_WRITTEN_BY_OTHERS = {Topic.EXPLANATIONS, Topic.PAIRS, Topic.LABELS, Topic.VOTES, Topic.VERDICTS}
_FORGETTABLE = {Topic.STATUS, Topic.SHADOW}
_BROKER_TIMED = set(Topic) - PERMANENT - _FORGETTABLE - {Topic.DECISIONS}
"""Kafka ages a record by its timestamp, so the broker stamps these. A decision takes its proposal's stamp."""
_TIMESTAMPS, _BY_BROKER = "message.timestamp.type", "LogAppendTime"
_NOT_ESSENTIAL = {"unclean.leader.election.enable", "min.insync.replicas", "segment.ms", "flush.messages"}
"""Some managed brokers refuse a topic that sets these."""
_REFUSED_CONFIG = (errors.InvalidConfigurationError.errno, errors.PolicyViolationError.errno)


def decision_window_ms(settings: KafkaSettings) -> int:
    return int(settings.retention_days * DAY_MS)


def retention_ms(topic: Topic, settings: KafkaSettings) -> int:
    if topic in PERMANENT:
        return -1
    if topic is Topic.STATUS:
        return 3_600_000
    return decision_window_ms(settings) + (LEDGER_MARGIN_MS if topic is Topic.PROPOSALS else 0)


async def provision(kafka: Kafka) -> None:
    """Create what is missing, check what is there, and note each topic's id and partitions."""
    metadata = await kafka.metadata()
    if missing := [topic for topic in Topic if kafka.name(topic) not in metadata.topics]:
        await _create(kafka, missing, kafka.settings.replication or min(3, metadata.brokers))
    configs = await _describe(kafka)
    await asyncio.gather(*(_use_brokers_clock(kafka, topic, configs[topic]) for topic in Topic))
    problems = [problem for topic in Topic for problem in _problems(kafka, topic, configs[topic])]
    if problems:
        raise BadInput("\n  ".join(["these topics are unsafe; alter them, or choose another kafka.prefix:", *problems]))


class _NotYetThere(Unavailable):
    """A broker hears of a new topic a moment after the controller has made it."""


@retry(
    retry=retry_if_exception_type(_NotYetThere),
    wait=wait_fixed(0.05),
    stop=stop_after_delay(REQUEST_SECONDS),
    reraise=True,
)
async def _describe(kafka: Kafka) -> dict[Topic, dict[str, str]]:
    metadata, configs = await asyncio.gather(kafka.metadata(), _configs(kafka))
    if min(len(configs), sum(bool(each.partitions) for each in metadata.topics.values())) < len(Topic):
        raise _NotYetThere(f"the topics {kafka.settings.prefix}.* were created but did not appear")
    kafka.cluster_id = metadata.cluster_id
    for topic in Topic:
        kafka.topic_ids[topic], partitions = metadata.topics[kafka.name(topic)]
        kafka.partitions[topic] = [TopicPartition(kafka.name(topic), number) for number in range(partitions)]
    return configs


def _ages_by_producers_clock(topic: Topic, config: dict[str, str]) -> bool:
    expires = config.get("retention.ms") != "-1"
    return topic in _BROKER_TIMED and expires and config.get(_TIMESTAMPS, _BY_BROKER) != _BY_BROKER


async def _use_brokers_clock(kafka: Kafka, topic: Topic, config: dict[str, str]) -> None:
    """Alter the topic if it needs it and the broker allows it, and bring `config` up to date."""
    name, change = kafka.name(topic), {_TIMESTAMPS: _BY_BROKER}
    if _ages_by_producers_clock(topic, config) and await set_config(
        kafka, name, await own_config(kafka, name) | change
    ):
        log.info("Set %s=%s on %s, so that no producer's clock expires a record", _TIMESTAMPS, _BY_BROKER, name)
        config |= change


async def _configs(kafka: Kafka) -> dict[Topic, dict[str, str]]:
    """The settings of the topics that exist, without those that the broker hides."""
    resources = [ConfigResource(ConfigResourceType.TOPIC, kafka.name(topic)) for topic in Topic]
    (response,) = await kafka.insist(kafka.admin.describe_configs, resources)
    found = {}
    for code, _, _, name, entries in response.resources:
        if code == 0:
            found[kafka.topic(name)] = {entry[0]: entry[1] for entry in entries if entry[1] is not None}
        elif code != errors.UnknownTopicOrPartitionError.errno:
            raise Unavailable(explain(errors.for_code(code)(f"DescribeConfigs on {name}"), kafka.settings))
    return found


async def _create(kafka: Kafka, topics: list[Topic], replication: int, essentials_only: bool = False) -> None:
    settings, refused = kafka.settings, []
    new = [
        NewTopic(
            kafka.name(topic),
            1 if topic in SINGLE_PARTITION else settings.partitions,
            replication,
            topic_configs={
                key: value
                for key, value in _new_config(topic, settings, replication).items()
                if not (essentials_only and key in _NOT_ESSENTIAL)
            },
        )
        for topic in topics
    ]
    response = await kafka.insist(kafka.admin.create_topics, new)
    for name, code, *message in response.topic_errors:
        if code in _REFUSED_CONFIG and not essentials_only:
            log.warning("%s takes the broker's own %s: %s", name, ", ".join(sorted(_NOT_ESSENTIAL)), message[0])
            refused.append(kafka.topic(name))
        elif code not in (0, errors.TopicAlreadyExistsError.errno):
            raise Unavailable(explain(errors.for_code(code)(f"Create on {name}: {message[0]}"), settings))
    if refused:
        await _create(kafka, refused, replication, essentials_only=True)


def _new_config(topic: Topic, settings: KafkaSettings, replication: int) -> dict[str, str]:
    retention = retention_ms(topic, settings)
    config = {
        "cleanup.policy": "delete",
        "retention.ms": retention,
        "retention.bytes": -1,
        "max.message.bytes": limits.MESSAGE_BYTES + 64 * 1024,
        _TIMESTAMPS: _BY_BROKER if topic in _BROKER_TIMED else "CreateTime",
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
    """A setting that the broker hides cannot be checked, and passes."""
    if topic in _FORGETTABLE:
        return []
    found, partitions = [], len(kafka.partitions[topic])
    if "compact" in config.get("cleanup.policy", ""):
        found.append("is compacted, which drops records; set cleanup.policy=delete")
    if topic in PERMANENT or topic is Topic.PROPOSALS:
        needed, has = retention_ms(topic, kafka.settings), int(config.get("retention.ms", -1))
        if has >= 0 and (needed < 0 or has < needed):
            found.append(
                f"has a retention of {has / DAY_MS:g} days, so records would be lost; set retention.ms={needed}"
            )
        if int(config.get("retention.bytes", -1)) >= 0:
            found.append("deletes records by size; set retention.bytes=-1")
    if _ages_by_producers_clock(topic, config):
        found.append(f"expires records by their producer's clock; set {_TIMESTAMPS}={_BY_BROKER}")
    if topic in SINGLE_PARTITION and partitions != 1:
        found.append(f"has {partitions} partitions, and its order needs exactly one")
    if topic in _KEYED_ALIKE and partitions != (expected := len(kafka.partitions[Topic.PROPOSALS])):
        found.append(f"has {partitions} partitions, and needs the same {expected} as {kafka.name(Topic.PROPOSALS)}")
    if (
        topic not in _WRITTEN_BY_OTHERS
        and int(config.get("max.message.bytes", limits.MESSAGE_BYTES)) < limits.MESSAGE_BYTES
    ):
        found.append(f"would refuse a large record; set max.message.bytes={limits.MESSAGE_BYTES + 64 * 1024}")
    if topic in (Topic.PROPOSALS, *PERMANENT) and config.get("unclean.leader.election.enable") == "true":
        found.append("may lose records when its leader changes; set unclean.leader.election.enable=false")
    return [f"{kafka.name(topic)} {problem}" for problem in found]
