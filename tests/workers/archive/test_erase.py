import asyncio
import signal
from contextlib import closing, suppress

from jurat.cli.versions import open_rubrics
from jurat.embedded.broker import run_broker
from monitoring.scorecard.join import Join
from schemas.assignments import Flag
from schemas.labels import Finding, Item, Round, RoundItem
from schemas.rubrics import Anchor
from schemas.topics import PERMANENT, Topic
from tests.support.site import Site, eventually
from workers.archive.erase import erase
from workers.stream.follower import Follower
from workers.stream.topic_config import own_config
from workers.views.reply_cache import ReplyCache
from workers.views.reviews import ReviewView

GONE, SECRET = "viewer-17", "watched at night"


def label(item_id, mark="pass", rater="rater-1", **more):
    return {"item_id": item_id, "criterion": "grounded", "rater": rater, "label": mark, **more}


async def raw(site, topic):
    return [entry async for entry in (await site.kafka()).read(topic)]


def current_labels(view):
    ids = filter(None, map(view.labelled_id, view.changed_since(0)))
    return [answer.label for each in ids for answer in Join(view.records(each)).answers.values()]


async def replayed(site, folder):
    """The labels that a view built from nothing holds."""
    async with site.runtime() as process:
        with closing(ReviewView(folder)) as view:
            await Follower(process.runtime, process.kafka, view).ready()
            return {(each.item_id, each.rater): each.label for each in current_labels(view)}


async def test_an_id_leaves_the_topics_the_live_rubric_the_views_and_the_cache(site):
    kept = f"{GONE}0"
    await site.publish("items", Item(item_id=GONE, text="T", context=SECRET), Item(item_id=kept, text="Kept"))
    await site.publish("items", Finding(item_id=GONE))
    broken = b'{"item_id": "%s", "rationale": "%s' % (GONE.encode(), SECRET.encode())
    await site.publish("labels", label(kept), label(GONE, "fail", rationale=SECRET), broken, label(kept, "fail"))
    drawn = Round(id="round-1", items=[RoundItem(item_id=GONE), RoundItem(item_id=kept)])
    await site.publish("rounds", drawn, Flag(id="f", item_id=GONE, attempt=0, rater="rater-1", note=SECRET))
    vote = {"model_a": "x", "model_b": "y", "winner": "a"}
    await site.publish("votes", vote, vote | {"pair_id": GONE, "reason": SECRET}, vote)
    with closing(ReplyCache(site.settings)) as cache:
        cache[b"key"] = SECRET
    before = await raw(site, Topic.LABELS)
    config = await own_config(await site.kafka(), f"{site.prefix}.labels")

    async with site.runtime() as worker:
        store, reviews = await open_rubrics(worker), worker.reviews
        anchors = tuple(
            Anchor(item_id=id, text="T", context=c, label="fail", reason="R")
            for id, c in ((GONE, SECRET), (kept, None))
        )
        await store.propose("grounded", lambda live: live.model_copy(update={"anchors": anchors}), "editor-1")
        await store.approve("grounded", 2, "editor-1")

        erased = await site.run("erase", GONE, "--json")
        assert erased.json["records"] == {"items": 2, "labels": 2, "rounds": 2, "rubrics": 2, "votes": 1}, erased.err
        await asyncio.gather(store.follower.catch_up(), reviews.catch_up())
        assert store.history.live["grounded"].anchors == anchors[1:]
        assert [(each.item_id, each.label) for each in current_labels(reviews.view)] == [(kept, "fail")]
        on_disk = [
            file.name for file in site.settings.data_dir.rglob("*.sqlite*") if SECRET.encode() in file.read_bytes()
        ]
        assert not on_disk

    left = b"".join([entry.value for topic in PERMANENT for entry in await raw(site, topic)])
    assert SECRET.encode() not in left
    assert f'"{GONE}"'.encode() not in left
    survivors = [(entry.value, entry.timestamp) for entry in await raw(site, Topic.LABELS)]
    assert survivors == [(entry.value, entry.timestamp) for entry in (before[0], before[3])]
    assert await own_config(await site.kafka(), f"{site.prefix}.labels") == config
    async with site.runtime() as later:
        assert (await open_rubrics(later)).history.live["grounded"] == store.history.live["grounded"]
        assert not any((await erase(later.kafka, {GONE})).records.values())


async def test_a_record_whose_own_row_id_is_the_erased_id_stays(site):
    others = label("another", id=17)
    await site.publish("labels", others, label("17", id=1), label(17, id=2), b'{"id": "17", "item_id": "another", "ra')
    assert (await erase(await site.kafka(), {"17"})).records[Topic.LABELS] == 2
    assert [b"another" in entry.value for entry in await raw(site, Topic.LABELS)] == [True, True]


async def test_labels_and_corrections_that_arrive_meanwhile_are_kept(site, tmp_path):
    await site.publish("labels", label(GONE), *(label(f"item-{number}") for number in range(4000)))
    expected = {(f"item-{number}", "rater-1"): "pass" for number in range(4000)}
    await site.kafka()
    erasing, number = asyncio.create_task(site.run("erase", GONE)), 3999
    while not erasing.done():
        await site.publish("labels", label(f"item-{number}", "fail"), label(f"new-{number}"))
        expected |= {(f"item-{number}", "rater-1"): "fail", (f"new-{number}", "rater-1"): "pass"}
        number -= 1
        await asyncio.wait([erasing], timeout=0.005)

    assert erasing.result().code == 0, erasing.result().err
    values = [entry.value for entry in await raw(site, Topic.LABELS)]
    assert len(values) > len(set(values)), "no correction arrived among the copies"
    assert await replayed(site, tmp_path / "fresh") == expected


async def test_an_erase_that_is_killed_while_copying_undoes_no_correction_and_can_be_run_again(site, tmp_path):
    first = [label(f"item-{number}") for number in range(8000)]
    await site.publish("labels", label(GONE), *first, label("item-0", "fail"))
    kafka = await site.kafka()
    (partition,) = kafka.partitions[Topic.LABELS]
    process = await site._spawn(("erase", GONE))
    async with kafka.consumer(isolation_level="read_uncommitted") as uncommitted:
        uncommitted.assign([partition])
        uncommitted.seek(partition, len(first) + 2)
        async for entry in uncommitted:
            if b"item-0" in entry.value:
                process.send_signal(signal.SIGKILL)
                break
    await process.wait()
    assert (await replayed(site, tmp_path / "after the kill"))["item-0", "rater-1"] == "fail"

    assert (await site.run("erase", GONE)).code == 0
    assert await site.read("labels") == [*first, label("item-0", "fail")]


async def test_the_bytes_leave_the_brokers_disk(tmp_path):
    def holders():
        with suppress(FileNotFoundError):
            return [file for file in (tmp_path / "kafka").rglob("*.log*") if SECRET.encode() in file.read_bytes()]

    waits = ("log.retention.check.interval.ms", "log.segment.delete.delay.ms", "log.initial.task.delay.ms")
    async with (
        run_broker(tmp_path / "kafka", 0, dict.fromkeys(waits, "100")) as broker,
        Site(tmp_path, broker.bootstrap) as site,
        site.runtime() as process,
    ):
        await site.publish("items", Item(item_id=GONE, text="T", context=SECRET), Item(item_id="kept", text="Kept"))
        assert holders()
        await erase(process.kafka, {GONE})
        await eventually(lambda: holders() == [], 20)
        assert [item.get("item_id") for item in await site.read("items")] == ["kept", None]
