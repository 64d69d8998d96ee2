import pytest

from jurat.cli.versions import open_rubrics
from schemas.errors import BadInput
from schemas.topics import Topic
from tests.support.console import decision
from tests.support.screens import trusting_small
from workers.monitor.screen_audit import ScreenAudit
from workers.rubrics.rubric_store import event_of, proposal
from workers.stream.kafka import Outgoing


@pytest.mark.parametrize(
    ("refit", "ending"), [("finds nothing", "Nothing can be saved."), ("is rejected", "turned down")]
)
async def test_a_slip_counts_across_versions_with_the_same_screens_and_its_episode_ends(site, refit, ending):
    site.configure(criteria={"other": {"guideline": "Fail if rude."}})
    async with site.runtime() as process:
        store = await open_rubrics(process, to_judge=True)
        lineage = store.history.lineage("grounded")

        async def make_live(**change):
            version = await store.propose("grounded", lambda live: live.model_copy(update=change), "editor-1")
            await store.approve("grounded", version.number, "editor-1")

        async def drift_after(missed_fails):
            """As a monitor that has just started finds it."""
            for number in range(missed_fails):
                missed = decision(id := f"{lineage.steps}-{number}", "A bad text.", "dropped")
                audit = {"rubric_version": lineage.live.number, "screens_said": "pass"}
                missed.attempts[0].verdicts[0] = missed.attempts[0].verdicts[0].model_copy(update=audit)
                await process.kafka.deliver([Outgoing(Topic.DECISIONS, missed.encode(), id.encode())])
            await process.scorecard.catch_up()
            await ScreenAudit(process.scorecard, store, "monitor").work()
            return [(each["state"], each["summary"]) for each in await site.read("drift")]

        other_fit = {"screens": trusting_small(audit_share=0.1)}
        early = await store.propose("grounded", lambda live: live.model_copy(update=other_fit), "editor-1")
        await make_live(screens=trusting_small(audit_share=0.05))
        assert await drift_after(3) == []
        await make_live(required=False)
        ((_, summary),) = await drift_after(3)
        assert "audited drafts that the judge failed" in summary
        assert (lineage.live.number, lineage.live.rubric.screens, lineage.live.rubric.required) == (5, None, False)
        assert lineage.previous().number == 1
        assert lineage.candidates == []
        with pytest.raises(BadInput, match="fitted before the audit's last alarm"):
            await store.approve("grounded", early.number, "editor-1")
        for slipped in (3, 4):
            with pytest.raises(BadInput, match="has the screens that the audit suspended"):
                await store.rollback("grounded", "editor-1", to=slipped)
        with pytest.raises(BadInput, match="the screens that the audit suspended"):
            await make_live(screens=trusting_small(audit_share=0.05))
        assert len(await drift_after(0)) == 1

        facts, live = {"episodes": lineage.suspension.episodes}, lineage.live.rubric
        if refit == "finds nothing":
            await store.write("grounded", lambda each: event_of(each, "tuned", "retune", ending, **facts))
        else:
            refitted = live.model_copy(update={"screens": trusting_small()})
            await store.write("grounded", lambda each: proposal(each, refitted, 5, "tuning", "retune", "", **facts))
            await store.reject("grounded", 6, "editor-1")
        state, summary = (await drift_after(0))[-1]
        assert state == "recovered"
        assert ending in summary

        # New screens are tested afresh.
        await make_live(**other_fit)
        assert len(await drift_after(0)) == 2
        assert lineage.live.rubric.screens == other_fit["screens"]
