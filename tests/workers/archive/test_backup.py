import gzip

import pytest

from jurat.cli.versions import open_rubrics
from schemas.errors import BadInput
from schemas.labels import Item
from schemas.topics import Topic
from tests.support.site import Site
from workers.archive.backup import load, save
from workers.archive.restore import restore

LABELS = [{"item_id": "a", "criterion": "grounded", "rater": "rater-1", "label": mark} for mark in ("pass", "fail")]


@pytest.fixture
async def backup(site, tmp_path):
    await site.publish("items", Item(item_id="a", text="Größe"))
    await site.publish("labels", *LABELS, b"\xff not text")
    async with site.runtime() as process:
        store = await open_rubrics(process)
        await store.propose_guideline("grounded", "Stricter.", "editor-1")
        await store.approve("grounded", 2, "editor-1")
        await save(process.kafka, tmp_path / "backup.jsonl.gz")
    return tmp_path / "backup.jsonl.gz"


@pytest.fixture
async def elsewhere(tmp_path_factory, bootstrap, model):
    async with Site(tmp_path_factory.mktemp("elsewhere"), bootstrap, model.url) as other:
        await other.kafka()
        yield other


async def stored(site, topic):
    return [(entry.value, entry.timestamp) async for entry in (await site.kafka()).read(topic)]


async def test_a_backup_restores_under_another_prefix_while_workers_run(site, backup, elsewhere):
    assert (await site.run("backup", backup)).code == 0
    assert backup.stat().st_mode & 0o777 == 0o600
    async with elsewhere.runtime() as worker:
        store = await open_rubrics(worker)
        restored = await elsewhere.run("restore", backup, "--by", "ops-1")
        assert restored.code == 0, restored.err
        await store.follower.catch_up()
        assert (store.history.live["grounded"].version, store.history.live["grounded"].guideline) == (2, "Stricter.")
        assert [event.action for event in store.history.lineage("grounded").events] == [
            "restored",
            "proposed",
            "approved",
        ]
        assert (await restore(worker.kafka, worker.rubrics, load(backup), "ops-1")).total() == 0
        assert (await store.rollback("grounded", "editor-1")).number == 1
    for topic in (Topic.LABELS, Topic.ITEMS):
        assert await stored(elsewhere, topic) == await stored(site, topic)


async def test_an_interrupted_restore_is_finished_by_the_next(site, backup, elsewhere):
    whole = load(backup)
    async with elsewhere.runtime() as process:
        await restore(process.kafka, process.rubrics, {topic: records[:2] for topic, records in whole.items()}, "ops-1")
        await restore(process.kafka, process.rubrics, whole, "ops-1")
        assert (await open_rubrics(process)).history.live["grounded"].guideline == "Stricter."
    assert await stored(elsewhere, Topic.LABELS) == await stored(site, Topic.LABELS)


@pytest.mark.parametrize("own", ["label", "rubric"])
async def test_it_does_not_mix_with_what_people_have_done_since(backup, elsewhere, own):
    async with elsewhere.runtime() as process:
        if own == "label":
            await elsewhere.publish("labels", LABELS[1] | {"rationale": "Newer."})
        else:
            await (await open_rubrics(process)).propose_guideline("grounded", "Ours.", "editor-2")
        with pytest.raises(BadInput, match="that the backup lacks"):
            await restore(process.kafka, process.rubrics, load(backup), "ops-1")
    assert not await stored(elsewhere, Topic.ITEMS)


async def test_a_damaged_file_is_refused_with_its_line(backup, tmp_path):
    lines, path = gzip.decompress(backup.read_bytes()).splitlines(keepends=True), tmp_path / "damaged.jsonl"
    for content, cause in (
        (lines[:-1], "cut short"),
        ([lines[0], *lines[2:]], "its last line says"),
        ([lines[0], b"{}\n", *lines[2:]], "line 2: topic"),
        ([lines[0].replace(b'"format_version":1', b'"format_version":2'), *lines[1:]], "line 1: not a backup"),
        ([], "line 1: not a backup"),
    ):
        path.write_bytes(b"".join(content))
        with pytest.raises(BadInput, match=cause):
            load(path)


async def test_a_backup_replaces_an_earlier_one_and_no_other_file(site, backup):
    kafka, settings = await site.kafka(), site.config.read_text()
    assert (await save(kafka, backup)).total() > 0
    with pytest.raises(BadInput, match="not a backup"):
        await save(kafka, site.config)
    assert site.config.read_text() == settings
