import gzip
import json
import shutil
import signal
from contextlib import asynccontextmanager
from datetime import timedelta

from aiohttp import web
from aiokafka.admin import RecordsToDelete
from prometheus_client import REGISTRY

from schemas.labels import Erasure, id_digest
from schemas.record import now
from schemas.topics import Topic
from tests.support.panels import decision, label, panel, read_labels, read_verdicts, report_json, scorecard_of, verdict
from tests.support.scripted import by_marker
from tests.support.site import GATE, eventually
from workers.review.rounds import start_round
from workers.runtime.clock import milliseconds
from workers.stream.kafka import Outgoing


async def publish(site, part):
    await site.publish("labels", *part[0])
    await site.publish("verdicts", *part[1])


async def figures(process):
    live = process.scorecard
    await live.catch_up()
    return (await live.report()).model_dump(mode="json")


async def test_d2t_spans_through_kafka_gives_the_report_of_its_files(site, shared_data):
    labels, verdicts = (shared_data / "d2t-spans" / f"{name}.jsonl.gz" for name in ("labels", "judgments"))
    await publish(site, [gzip.decompress(path.read_bytes()).splitlines() for path in (labels, verdicts)])
    scorecard = scorecard_of()
    for one in read_labels(labels):
        scorecard.add_label(one)
    for one in read_verdicts(verdicts):
        scorecard.add_verdict(one)

    assert (await site.run("report", "--json")).json == report_json(scorecard)


@asynccontextmanager
async def webhook(refusals):
    posts = []

    async def take(request):
        posts.append(await request.json())
        return web.Response(status=503 if len(posts) <= refusals else 200)

    runner = web.ServerRunner(web.Server(take))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield f"http://127.0.0.1:{runner.addresses[0][1]}/hook", posts
    await runner.cleanup()


async def test_an_episode_is_told_once_through_a_crash_and_the_loss_of_the_views(site):
    said = {"judge": "<!channel>"}
    async with webhook(refusals=1) as (url, posts):
        site.configure(monitor={"webhook_url": url})
        await publish(site, panel(range(200), misses=0.7, said=said))
        await site.publish("labels", b"not json", label("x", "maybe"))
        await site.publish("verdicts", {"item_id": "x"})
        first = await site.start("monitor")
        (event,) = await site.read("drift", 1)
        await eventually(lambda: len(posts) == 2)
        await site.read("dead-letters", 3)
        await first.stop(signal.SIGKILL)
        shutil.rmtree(site.settings.data_dir / "views")

        async with site.runtime("monitor"):
            await publish(site, panel(range(200, 300), misses=0.7, said=said))
            await eventually(
                lambda: REGISTRY.get_sample_value("jurat_labelled_drafts", {"criterion": "grounded"}) == 300
            )
            await publish(site, panel(range(300, 1500), misses=0, said=said))
            events = await site.read("drift", 2)
            await eventually(lambda: posts[-1]["event"]["state"] == "recovered")

    assert (event["criterion"], event["metric"], event["rule"], event["action"]) == (
        "grounded",
        "specificity",
        "fair",
        "retune",
    )
    assert event["evidence"]["recent"]["specificity"]["value"] < 0.5
    assert [(one["episode"], one["state"]) for one in events] == [
        (event["episode"], state) for state in ("drifted", "recovered")
    ]
    assert "&lt;!channel&gt;" in posts[0]["text"]
    assert len(await site.read("dead-letters")) == 3


async def test_episodes_that_came_and_went_in_one_import_are_each_told_with_their_own_evidence(site):
    for start, end, misses in ((0, 200, 0.7), (200, 700, 0), (700, 900, 0.7)):
        await publish(site, panel(range(start, end), misses=misses))
    async with site.runtime("monitor"):
        first, ended, second = await site.read("drift", 3)

    assert [(one["state"], one["action"]) for one in (first, ended, second)] == [
        ("drifted", "none"),
        ("recovered", "none"),
        ("drifted", "retune"),
    ]
    assert first["episode"] == ended["episode"] != second["episode"]
    assert first["evidence"]["began_at_item"] < 200
    assert first["evidence"]["shortfall"]["specificity"]["low"] > 0


async def test_reviewed_drafts_get_confidence_and_reasons_once_and_outlive_their_decisions(site, model):
    def script(call):
        if call.kind == "comparison":
            return {"reason": "Compared.", "same": "flaw" in call.tagged("second")[0]}
        if call.body["temperature"] and sum(bool(one.body["temperature"]) for one in model.calls) == 1:
            return {"reason": "Unsure.", "label": "pass"}
        return by_marker(call)

    model.script = script
    site.configure(gate={"max_revisions": 0})
    await site.publish("labels", label("a", "fail", rationale="There is a flaw."), label("b", "fail"))
    async with site.runtime(*GATE, "monitor") as process:
        await site.publish("explanations", {"id": "a", "text": "A FLAW."}, {"id": "unlabelled", "text": "Sound."})
        await site.publish("verdicts", verdict("b", "pass"))
        await site.read("items", 4)
        await site.read("decisions", 2)
        before = (await figures(process))["criteria"]
    kafka = await site.kafka()
    expiring = kafka.partitions[Topic.DECISIONS] + kafka.partitions[Topic.VERDICTS]
    await kafka.admin.delete_records({each: RecordsToDelete(end) for each, end in (await kafka.ends(expiring)).items()})
    shutil.rmtree(site.settings.data_dir / "views")
    async with site.runtime("monitor") as process:
        await site.publish("labels", label("b", "fail"))
        await site.publish("verdicts", b"{")
        await site.read("dead-letters", 1)
        after = (await figures(process))["criteria"]

    judge = before["grounded"]["judges"]["scripted"]
    assert (judge["reliability"][0]["confidence"], judge["reasoning_agreement"]["value"]) == (0.8, 1)
    assert after == before
    assert len(model.calls) == 2 + 5 + 1


async def test_a_changed_model_is_found_on_the_frozen_set(site, model):
    site.configure(monitor={"frozen_set_size": 40, "rejudge_hours": 1e-6})
    texts = {str(n): f"Text {n}. {'FLAW' * (n % 2)}" for n in range(40)}
    await site.publish("items", *({"item_id": n, "text": text} for n, text in texts.items()))
    await site.publish("labels", *(label(n, "fail" if "FLAW" in text else "pass") for n, text in texts.items()))
    async with site.runtime("monitor"):
        await site.read("items", 41)
        model.script = lambda call: {"reason": "Fine.", "label": "pass"}
        (event,) = await site.read("drift", 1)

    assert (event["rule"], event["action"], event["evidence"]["lost"]) == ("frozen_set", "retune", 20)


async def test_an_erased_id_leaves_the_views_and_stays_out(site):
    secret = "viewer-4711"
    await site.publish("decisions", decision(secret, "served"), decision("kept", "served"))
    await publish(site, panel([secret, "kept"]))
    async with site.runtime() as process:
        await start_round(process.scorecard, process.runtime.now)
        assert (await figures(process))["criteria"]["grounded"]["items"] == 2
        await site.publish("items", Erasure(digest=id_digest(secret).hex()))
        await publish(site, panel([secret]))
        assert (await figures(process))["criteria"]["grounded"]["items"] == 1
        live = process.scorecard
        dumps = [line for followed in (live.reviews, live.traffic) for line in followed.view.db.iterdump()]

    assert [any(word.encode().hex().upper() in line for line in dumps) for word in (secret, "kept")] == [False, True]


async def test_old_decisions_are_pruned_with_their_counts(site):
    await site.publish("decisions", decision("a", "served"), decision("a", "served"), b"[]")
    async with site.runtime() as process:
        view = await process.traffic.ready()
        view.prune(now() - timedelta(days=1))
        assert (view.decision("a").outcome, view.tallies()) == ("served", [(None, "served", 1, 1)])
        view.prune(now() + timedelta(days=1))
        assert (view.decision("a"), view.tallies()) == (None, [])


async def test_erased_and_expired_decisions_are_not_counted_by_a_view_that_read_them(site):
    site.configure(kafka={"retention_days": 30})
    await site.publish("decisions", decision("a", "served"), decision("b", "dropped", generator="only-b"))
    old, then = json.dumps(decision("c", "served")).encode(), milliseconds(now() - timedelta(days=30, hours=2))
    await (await site.kafka()).deliver([Outgoing(Topic.DECISIONS, old, b"c", (), then)])
    async with site.runtime() as process:
        await process.traffic.catch_up()
        assert (await process.scorecard.report()).outcomes.total == 2
        await site.publish("items", Erasure(digest=id_digest("b").hex()))
        await process.traffic.catch_up()
        report = await process.scorecard.report()
        assert (report.outcomes.total, report.outcomes.dropped, len(report.pass_rate_by_attempt)) == (1, 0, 1)
