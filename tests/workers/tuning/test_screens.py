import pytest
from prometheus_client import REGISTRY

from jurat.cli.tuning.cost import fit_live
from jurat.cli.versions import open_rubrics
from schemas.labels import Erasure, id_digest
from schemas.topics import Topic
from tests.support.console import decision, open_console
from tests.support.screens import explanations, trusting_small
from tests.support.site import GATE, eventually
from workers.stream.kafka import Outgoing
from workers.stream.status import read_status
from workers.tuning.screen_costs import PROBES
from workers.tuning.screen_sample import PaidVerdicts


def judge(call):
    flawed = "FLAW" in call.text or "BLOT" in call.text
    return {"reason": "It has a flaw." if flawed else "It is sound.", "label": "fail" if flawed else "pass"}


async def fitted(site):
    found = []
    await fit_live(site.settings, None, "editor-1", False, False, lambda *result: found.append(result))
    return found[0]


async def test_screens_are_fitted_approved_suspended_when_they_slip_and_fitted_again(site, model):
    """The screens learn that the judge fails the word FLAW. Then the generator takes to writing BLOT."""
    model.script = judge
    site.configure(
        models={"default": {"input_price": 10}},
        criteria={"grounded": {"screens": ["learned"]}},
        gate={"max_revisions": 0},
        tuning={"allowance": 0.15, "audit_share": 0.3},
        monitor={"samples": 1, "rejudge_hours": 0},
    )
    sent = 0

    async def verdicts(prefix, count, flaw="FLAW"):
        nonlocal sent
        await site.publish("explanations", *explanations(prefix, count, flaw))
        decisions = await site.read("decisions", sent := sent + count)
        return [each["attempts"][0]["verdicts"][0] for each in decisions if each["id"].startswith(prefix)]

    async def audit_events():
        return [each for each in await site.read("drift") if each["rule"] == "audit"]

    async with open_console(site, *GATE, "monitor") as console:
        store, editor = console.process.rubrics, await console.visitor("editor-1", "approver")
        await verdicts("first", 200)
        lineage = store.history.lineage("grounded")
        assert [each.action for each in lineage.events] == ["created"]

        screened, candidate = await fitted(site)
        assert (screened.savings.verdicts, len(model.calls)) == (200, 200 + PROBES)
        page = await editor.sees(f"/rubrics/grounded/{candidate.number}", "would spare 70% of the judge's calls")
        assert "7.5% learned 70% 30%" in page.words
        await store.approve("grounded", candidate.number, "editor-1")
        assert lineage.unanswered == [1, 2]

        sound = await verdicts("second", 100)
        assert [each["label"] for each in sound].count("fail") == 50
        assert {(each["judge"], each["in_place_of"]) for each in sound} == {("learned", "scripted"), ("scripted", None)}
        spared = [each for each in sound if each["in_place_of"]]
        assert all("against it are: FLAW" in each["reason"] for each in spared if each["label"] == "fail")

        async def spend():
            found = (await read_status(console.process.kafka)).spend
            return found and found.explanations == 300 and found

        # A call reads 100 tokens, at 10 for a million.
        counted = await eventually(spend)
        assert (counted.cost, counted.saved) == pytest.approx((1 - len(spared) / 300, len(spared) / 300))
        assert REGISTRY.get_sample_value("jurat_verdicts_total", {"criterion": "grounded", "by": "screens"}) == len(
            spared
        )
        await editor.sees("/pipeline", counted.summary)
        assert not await audit_events()

        # Enough for an alarm, and too few for a refit even if the alarm comes at once.
        await verdicts("slipping", 140, "BLOT")
        (slip,) = await eventually(audit_events)
        assert (slip["state"], slip["action"], slip["rubric_version"]) == ("drifted", "refit", 2)
        assert (lineage.live.number, lineage.live.decision.by, lineage.live.rubric.screens) == (3, "monitor", None)

        async with site.runtime("retune"):
            await eventually(lambda: lineage.events[-1].action == "postponed")
        after = await verdicts("suspended", 200, "BLOT")
        assert {(each["judge"], each["rubric_version"]) for each in after} == {("scripted", 3)}
        async with site.runtime("retune"):
            (refit,) = await eventually(lambda: lineage.candidates)
        assert refit.proposal.episodes == [slip["episode"]]
        async with site.runtime("retune"):
            await verdicts("waiting", 10, "BLOT")
            await editor.sees("/drift", "The retune proposed version 4")
            await store.approve("grounded", refit.number, "editor-1")
            mended = await verdicts("refitted", 40, "BLOT")
        assert [each["label"] for each in mended].count("fail") == 20
        assert any(each["in_place_of"] for each in mended)
        await editor.sees("/drift", "with screens has gone live again")
        assert [each["state"] for each in await audit_events()] == ["drifted", "recovered"]
        actions = ["created", "proposed", "approved", "suspended", "postponed", "proposed", "approved"]
        assert [each.action for each in lineage.events] == actions


async def test_only_what_the_live_judge_gave_is_learned_from_and_never_an_erased_id(site):
    site.configure(criteria={"grounded": {"screens": ["learned"]}})

    def decided(id, outcome="served", **said):
        made = decision(id, f"The text of {id}.", outcome)
        for attempt in made.attempts:
            attempt.verdicts[0] = attempt.verdicts[0].model_copy(update={"rubric_version": 3} | said)
        return Outgoing(Topic.DECISIONS, made.encode(), id.encode())

    async with site.runtime() as process:
        store = await open_rubrics(process, to_judge=True)
        for change in ({"guideline": "Stricter."}, {"screens": trusting_small()}):
            version = await store.propose("grounded", lambda live, new=change: live.model_copy(update=new), "editor-1")
            await store.approve("grounded", version.number, "editor-1")
        await process.kafka.deliver(
            [
                decided("other guideline", rubric_version=1),
                decided("before screens", rubric_version=2),
                decided("revised", "revised", rubric_version=2),
                decided("screened", judge="small", in_place_of="scripted"),
                decided("audited", screens_said="pass"),
                decided("unsure"),
                decided("erased", screens_said="fail"),
            ]
        )
        await site.publish("items", Erasure(digest=id_digest("erased").hex()))
        await process.traffic.catch_up()
        lineage, traffic = store.history.lineage("grounded"), process.traffic.view
        sample = PaidVerdicts.of(lineage).latest(traffic, 100)
        assert sorted((each.item.item_id, each.judge_passed, each.uniform) for each in sample) == [
            ("audited", True, True),
            ("before screens", True, True),
            ("revised", False, True),
            ("unsure", True, False),
        ]
        assert traffic.audits("grounded", [3], lineage.events[0].at, 100) == [("pass", True)]
        assert sum(each.uniform for each in PaidVerdicts.of(lineage).latest(traffic, 2)) == 2

        screened, candidate = await fitted(site)
        assert (screened.savings.chosen.outcome, candidate) == ("too_few_verdicts", None)
        # An erasure marks two topics, and whichever mark is read first is enough.
        await site.publish("rubrics", Erasure(digest=id_digest("revised").hex()))
        assert (await fitted(site))[0].savings.verdicts == screened.savings.verdicts - 1
