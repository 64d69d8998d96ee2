import re

import pytest

from jurat.console.figures import Reading
from jurat.console.pages.pipeline import pace_of
from schemas.drift import DriftEvent
from schemas.record import now
from tests.support.console import decision, open_console
from tests.support.panels import guesses
from workers.stream.status import RoleStatus, Status

MARKUP = "<img src=x onerror=alert(1)>{{ 7*7 }}"


async def crawl(visitor):
    """Every page that links lead to, by its address."""
    pages, waiting = {}, ["/"]
    while waiting:
        if (address := waiting.pop()) not in pages:
            pages[address] = page = await visitor.get(address.replace("&amp;", "&"))
            waiting += re.findall(r'<a [^>]*href="(/[^"#]*)', page.html)
    return pages


@pytest.mark.parametrize("criteria", [{}, {"grounded": None}])
async def test_every_page_opens_with_nothing_to_show(site, criteria):
    site.configure(criteria=criteria)
    async with open_console(site) as console:
        pages = await crawl(await console.visitor("editor-1", "approver"))
    assert len(pages) >= 14
    assert {page.status for page in pages.values()} == {200}
    assert "Nothing has been judged yet" in pages["/"].words


async def test_users_text_stays_text_on_every_page(site):
    site.configure(
        criteria={"grounded": {"guideline": MARKUP}, "tone é.1": {"guideline": "G", "scale": [1, 5], "pass_mark": 3}}
    )
    context = {MARKUP: [MARKUP, {MARKUP: None}, [1, True]], "items": [], "n": 1.5}
    drift = DriftEvent(
        episode="e", action="retune", criterion="grounded", metric=MARKUP, rule="fair", summary=MARKUP, evidence=context
    )
    await site.publish("drift", drift)
    await site.publish("explanations", MARKUP.encode())
    await site.publish(
        "matches", {"id": "p", "prompt": MARKUP, "a": MARKUP, "b": "", "model_a": MARKUP, "model_b": "b"}
    )
    await site.publish("votes", {"model_a": MARKUP, "model_b": "b", "winner": "a", "rater": MARKUP})
    async with open_console(site, "intake") as console:
        await console.round_of(
            *(decision(f"{MARKUP}/{n}?&#", MARKUP, "revised", context, MARKUP) for n in (1, 2)), raters=1
        )
        editor = await console.visitor(MARKUP, "approver")
        await editor.label("fail", MARKUP, note=MARKUP, **{"label.tone é.1": "4"})
        await editor.post("/rubrics/edit?criterion=tone é.1", {"guideline": MARKUP, "note": MARKUP})
        await editor.sees("/pipeline", "not valid JSON")
        await editor.sees("/judge", "Bad texts caught")
        await editor.sees("/disagreements", "let a bad text through")
        pages = await crawl(editor)

    assert {page.status for page in pages.values()} == {200}
    html = {address: page for address, page in pages.items() if "text/html" in page.headers["Content-Type"]}
    assert not [address for address, page in html.items() if "<img src=x" in page.html]
    showing = {address.partition("?")[0] for address, page in html.items() if page.words.count(MARKUP) > 1}
    assert showing >= {
        "/review",
        "/vote",
        "/flags",
        "/drift",
        "/disagreements",
        "/explanations",
        "/leaderboard",
        "/pipeline",
    }


async def test_an_explanation_shows_its_drafts_verdicts_and_labels(site):
    async with open_console(site) as console:
        await console.round_of(decision("sku-1", "The last draft.", "revised"))
        await (await console.visitor("rater-1", "rater")).label("fail", "Still made up.")
        editor = await console.visitor("editor-1", "approver")
        page = await editor.get("/explanations?id=+sku-1+")
        assert re.search(
            "An earlier draft.*fail The judge objects.*The last draft.*pass Fine.*rater-1 fail Still made up",
            page.words,
        )
        await editor.sees("/disagreements", "let a bad text through")
        for missing in (
            "/explanations?id=sku-2",
            "/explanations?id=%ff%00",
            "/rubrics/grounded/9",
            "/judge?criterion=x",
            "/x",
        ):
            assert (await editor.get(missing)).status == 404


async def test_labels_on_an_earlier_rubric_are_not_shown_as_the_live_ones(site):
    async with open_console(site, "judge") as console:
        await console.round_of(decision("a", "A."))
        editor = await console.visitor("editor-1", "approver")
        await editor.label()
        await editor.sees("/", "too few labels")
        await editor.post("/rubrics/edit?criterion=grounded", {"guideline": "Second."})
        await editor.post("/rubrics/grounded/2", {"action": "approve"})
        page = await editor.sees("/", "measured on version 1; version 2 is live now")
        assert "no labels" in page.words
        assert "retired" in (await editor.sees("/judge", "with rubric version 2, has no labels yet")).words
    found = (await site.run("report", "--json")).json
    assert found["live"]["grounded"] == {"judge": "scripted", "rubric_version": 2, "labelled": 0}


async def test_the_console_says_when_a_guideline_needs_work(site):
    labels, verdicts = guesses(300)
    await site.publish("labels", *labels)
    await site.publish("verdicts", *verdicts)
    async with open_console(site) as console:
        editor = await console.visitor("editor-1", "approver")
        await editor.sees("/", "A guideline needs work")
        await editor.sees("/judge", "little or no better than chance")


async def test_two_approvers_cannot_both_act_on_one_version(site):
    async with open_console(site) as console:
        one, other = await console.visitor("editor-1", "approver"), await console.visitor("editor-2", "approver")
        for words in ("Second.", "Third."):
            await one.post("/rubrics/edit?criterion=grounded", {"guideline": words, "base": "1"})
        assert "Approved version 2 by editor-1" in (await one.post("/rubrics/grounded/2", {"action": "approve"})).words
        assert (await other.post("/rubrics/grounded/2", {"action": "reject"})).status == 409
        assert (await other.post("/rubrics/grounded/3", {"action": "approve"})).status == 409
        late = await other.post("/rubrics/edit?criterion=grounded", {"guideline": "My long edit.", "base": "1"})
        assert (late.status, "My long edit." in late.words) == (400, True)
        assert "Rejected version 3 by editor-2" in (await other.post("/rubrics/grounded/3", {"action": "reject"})).words


@pytest.mark.parametrize(
    ("judge", "answer"),
    [
        ({}, "Yes"),
        ({"lag": 900, "oldest_seconds": 600}, "Behind"),
        ({"paused": "no credit"}, "No"),
        ({"workers": 0}, "Not running"),
    ],
)
def test_the_pipeline_is_keeping_up_only_if_it_runs_and_nothing_waits_long(judge, answer):
    idle = {"workers": 1, "lag": 0} | dict.fromkeys(("oldest_seconds", "per_second", "drain_seconds", "paused"))
    status = Status(roles=[RoleStatus(role="judge", **idle | judge)], models={}, dead_letters=0)
    assert pace_of(Reading(status, now())).answer == answer
    assert pace_of(Reading(status, now().replace(year=2020))).answer == "Not known"
