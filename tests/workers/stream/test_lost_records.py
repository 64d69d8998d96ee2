"""Records that the broker deletes before they are read, and topics that are recreated."""

import asyncio

import pytest
from aiokafka.admin import RecordsToDelete

from schemas.errors import Unavailable
from schemas.gate import Draft, Explanation
from schemas.topics import Topic
from tests.support.console import open_console
from tests.support.site import GATE, eventually
from workers.stream import metadata, topic_watch
from workers.stream.kafka import Outgoing
from workers.stream.provision import provision
from workers.stream.status import backlogs, read_status


def inputs(topic, *ids):
    explanations = [Explanation(id=id, text=f"Text {id}.") for id in ids]
    records = [Draft(explanation=each) for each in explanations] if topic is Topic.DRAFTS else explanations
    return [Outgoing(topic, record.encode(), id.encode()) for record, id in zip(records, ids, strict=True)]


async def recreate(kafka, *topics):
    async def are_gone():
        return len((await kafka.metadata()).topics) == len(Topic) - len(topics)

    await kafka.admin.delete_topics([kafka.name(topic) for topic in topics])
    await eventually(are_gone)
    await provision(kafka)


async def test_input_that_expires_unread_is_counted_before_and_after_its_role_returns(site):
    site.configure(kafka={"partitions": 1})
    kafka = await site.kafka()
    await kafka.deliver(inputs(Topic.EXPLANATIONS, "a", "b", "c", "kept-1") + inputs(Topic.DRAFTS, "d", "e", "kept-2"))
    lost = {kafka.partitions[Topic.EXPLANATIONS][0]: 3, kafka.partitions[Topic.DRAFTS][0]: 2}
    await kafka.admin.delete_records({each: RecordsToDelete(count) for each, count in lost.items()})
    expected = {each.topic: count for each, count in lost.items()}
    assert (await read_status(kafka)).expired == expected

    async with open_console(site) as console:
        assert 'jurat_expired_backlog_records{role="intake"} 3.0' in (await console.stranger.get("/metrics")).html
        async with site.runtime(*GATE):
            assert {each["id"] for each in await site.read("decisions", 2)} == {"kept-1", "kept-2"}
        assert not any(each.expired for each in (await backlogs(kafka)).values())
        assert 'jurat_expired_total{role="judge"} 2.0' in (await console.stranger.get("/metrics")).html
        await (await console.visitor("editor-1", "approver")).sees("/pipeline", "expired unread 3 on")
    assert {each["source"]["topic"]: each["expired"] for each in await site.read("dead-letters")} == expected
    assert f"Expired unread: 3 on {site.prefix}.explanations" in (await site.run("status")).out


async def test_a_recreated_topic_stops_the_gate_and_no_old_commit_skips_its_records(site):
    site.configure(kafka={"partitions": 1})
    kafka = await site.kafka()
    read_by = {"intake": Topic.EXPLANATIONS, "judge": Topic.DRAFTS}
    late_commits = {role: kafka.stamped({kafka.partitions[topic][0]: 2}) for role, topic in read_by.items()}

    async def recreate_under_the_gate():
        async with site.runtime(*GATE):
            await kafka.deliver(inputs(Topic.EXPLANATIONS, "old-1", "old-2"))
            await site.read("decisions", 2)
            await recreate(kafka, *read_by.values())
            await asyncio.sleep(20)

    with pytest.raises(Unavailable, match=rf"{site.prefix}.explanations was deleted or recreated"):
        await recreate_under_the_gate()
    assert not any(each.workers for each in (await read_status(kafka)).roles)

    # A new producer, since the old one has numbered its batches on the old topics.
    async with site.runtime() as process:
        await process.kafka.deliver(inputs(Topic.EXPLANATIONS, "a", "b") + inputs(Topic.DRAFTS, "c", "d"))
    for role, offsets in late_commits.items():
        async with kafka.consumer(group_id=kafka.group(role)) as member:
            member.assign(list(offsets))
            await member.commit(offsets)
    async with site.runtime("judge", "ledger"):
        await site.read("decisions", 4, seconds=30)
        async with site.runtime("intake"):
            decisions = await site.read("decisions", 6, seconds=30)
    assert {each["id"] for each in decisions} == {"old-1", "old-2", "a", "b", "c", "d"}


async def test_on_a_broker_with_no_topic_ids_a_topic_that_became_shorter_is_noticed(site, monkeypatch):
    monkeypatch.setattr(metadata._Request, "_CLASSES", metadata._Request._CLASSES[:1])
    kafka = await site.kafka()
    assert set(kafka.topic_ids.values()) == {""}
    await kafka.deliver(inputs(Topic.EXPLANATIONS, "a"))
    watch = topic_watch._Watch(kafka)
    assert await watch.changed() == set()
    await recreate(kafka, Topic.EXPLANATIONS)
    assert await watch.changed() == {kafka.name(Topic.EXPLANATIONS)}
