import asyncio
import socket

import aiokafka.client

from schemas.gate import Explanation
from schemas.topics import Topic
from workers.stream import timeouts
from workers.stream.kafka import open_kafka


async def test_a_node_that_hangs_does_not_keep_a_client_from_the_others(site, bootstrap, monkeypatch):
    monkeypatch.setattr(timeouts, "CONNECT_SECONDS", 1)
    in_any_order = aiokafka.client.collect_hosts
    monkeypatch.setattr(aiokafka.client, "collect_hosts", lambda hosts: in_any_order(hosts, randomize=False))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        site.configure(
            kafka={"bootstrap": f"127.0.0.1:{silent.getsockname()[1]},{bootstrap}", "session_timeout_seconds": 30}
        )
        async with open_kafka(site.settings.kafka, retry_forever=False) as kafka:
            assert (await kafka.insist(kafka.admin.describe_cluster))["brokers"]


async def test_publishing_outlasts_a_partition_that_has_no_leader(site, monkeypatch):
    monkeypatch.setattr(timeouts, "CONNECT_SECONDS", 1)
    site.configure(kafka={"partitions": 1, "session_timeout_seconds": 1})
    kafka = await site.kafka()
    await kafka.publish(Topic.EXPLANATIONS, Explanation(id="before", text="T"))
    with monkeypatch.context() as leaderless:
        leaderless.setattr(kafka.producer.client.cluster, "leader_for_partition", lambda partition: -1)
        publishing = asyncio.create_task(kafka.publish(Topic.EXPLANATIONS, Explanation(id="during", text="T")))
        await asyncio.sleep(timeouts.answer_seconds(kafka.settings) + 0.5)
    await publishing
    assert [each["id"] for each in await site.read("explanations")] == ["before", "during"]
