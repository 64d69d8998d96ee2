import time
from types import SimpleNamespace

import pytest
from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient

from schemas.errors import BadInput
from schemas.topics import DAY_MS, Topic
from workers.stream.kafka import Outgoing
from workers.stream.provision import provision
from workers.stream.topic_config import own_config, set_config


async def as_released(kafka, topic):
    """Give a topic 0.1.0's kind of timestamp, and a setting of its operator's."""
    changes = {"message.timestamp.type": "CreateTime", "compression.type": "zstd"}
    config = await own_config(kafka, kafka.name(topic)) | changes
    assert await set_config(kafka, kafka.name(topic), config)
    return config


async def test_no_producers_clock_ages_input_on_new_topics_or_on_released_ones(site):
    kafka = await site.kafka()
    before = await as_released(kafka, Topic.EXPLANATIONS)
    await provision(kafka)
    after = await own_config(kafka, kafka.name(Topic.EXPLANATIONS))
    assert after == before | {"message.timestamp.type": "LogAppendTime"}

    now = int(time.time() * 1000)
    for topic in (Topic.EXPLANATIONS, Topic.PAIRS, Topic.VERDICTS, Topic.DRAFTS, Topic.DEAD_LETTERS):
        await kafka.deliver([Outgoing(topic, b"{}", timestamp=now + days * DAY_MS) for days in (-40, 4000)])
        assert [abs(entry.timestamp - now) < 60_000 async for entry in kafka.read(topic)] == [True, True]


async def test_a_topic_that_may_not_be_altered_is_refused_by_name(site, monkeypatch):
    async def forbidden(admin, resources):
        return [SimpleNamespace(resources=[(errors.TopicAuthorizationFailedError.errno, None, 2, resources[0].name)])]

    kafka = await site.kafka()
    await as_released(kafka, Topic.PAIRS)
    monkeypatch.setattr(AIOKafkaAdminClient, "alter_configs", forbidden)
    with pytest.raises(BadInput, match=rf"{site.prefix}.pairs .* set message.timestamp.type=LogAppendTime"):
        await provision(kafka)


async def test_a_broker_may_hide_settings_and_refuse_those_that_are_not_essential(site, monkeypatch):
    describe, create = AIOKafkaAdminClient.describe_configs, AIOKafkaAdminClient.create_topics
    managed = "unclean.leader.election.enable"

    async def hiding(admin, resources):
        (response,) = await describe(admin, resources)
        for *_, entries in response.resources:
            entries[:] = [(name, None, *rest) for name, _, *rest in entries if name != managed]
        return [response]

    async def refusing(admin, topics):
        for topic in topics:
            if managed in topic.topic_configs:
                topic.topic_configs[managed] = "a value that the broker refuses"
        return await create(admin, topics)

    with monkeypatch.context() as patch:
        patch.setattr(AIOKafkaAdminClient, "describe_configs", hiding)
        patch.setattr(AIOKafkaAdminClient, "create_topics", refusing)
        kafka = await site.kafka()
    config = await own_config(kafka, kafka.name(Topic.LABELS))
    assert (config["retention.ms"], managed in config) == ("-1", False)
