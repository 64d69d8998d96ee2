import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.console import open_console
from tests.support.site import GATE, eventually

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TEXTS = ["A sound text.", "Another sound text.", "It won an INVENTED prize.", "FLAW FLAW FLAW FLAW"]

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium, chromium-browser or google-chrome is on PATH")


async def label_by_keyboard(page):
    """Fails what is invented or flawed on the first criterion, and gives 4 on the scale."""
    for done in range(len(TEXTS)):
        await expect(page.get_by_text(f"{done} done")).to_be_visible()
        await expect(page.locator(".question").first).to_be_focused()
        if "sound" in await page.locator(".text").inner_text():
            await page.keyboard.press("p")
        else:
            await page.keyboard.type("fsays what the context does not\n")
        await page.keyboard.type("4\n")
    await expect(page.get_by_text("That is all for now")).to_be_visible()


async def test_three_raters_label_a_round_and_an_editor_approves_and_rolls_back(site, model):
    site.configure(criteria={"tone": {"guideline": "5 is warm.", "scale": [1, 5], "pass_mark": 3, "required": False}})
    judge = model.script
    model.script = lambda call: {"reason": "Warm.", "label": 4} if "5 is warm" in call.system else judge(call)
    complaints = []
    async with open_console(site, *GATE) as console, async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        expect.set_options(timeout=30_000)

        async def sign_in(link):
            page = await browser.new_page()
            page.on("console", lambda message: complaints.append(message.text))
            page.on("pageerror", complaints.append)
            await page.goto(link)
            assert "token" not in page.url
            return page

        async def judged_under(id):
            reply = await console.stranger.post("/v1/explanations?wait", json={"id": id, "text": f"Text {id}."})
            return next(
                v["rubric_version"] for v in reply.json["attempts"][0]["verdicts"] if v["criterion"] == "grounded"
            )

        await console.stranger.post(
            "/v1/explanations?wait", json=[{"id": n, "text": text} for n, text in enumerate(TEXTS)]
        )
        editor = await sign_in(f"{console.url}/?token={(await console.visitor('editor-1', 'approver')).token}")
        await expect(editor.locator("#served")).to_contain_text("Not known yet")
        await editor.get_by_role("link", name="Rounds", exact=True).click()
        await editor.get_by_role("button", name="Start a round").click()
        await expect(editor.get_by_text("0 of 4 texts have 3 raters")).to_be_visible()

        await editor.get_by_role("link", name="People").click()
        for number in (1, 2, 3):
            await editor.get_by_role("textbox", name="Name").fill(f"rater-{number}")
            await editor.get_by_role("button", name="Make a link").click()
            await expect(editor.get_by_text(f"Send this link to rater-{number}")).to_be_visible()
            rater = await sign_in(await editor.get_by_label("Invitation").input_value())
            await label_by_keyboard(rater)

        await rater.keyboard.press("b")
        await expect(rater.locator(".question").first).to_be_focused()
        await rater.keyboard.type("nPrizes are often invented.\n\n")
        await expect(rater.get_by_text("That is all for now")).to_be_visible()

        await site.publish("matches", {"id": "p", "a": "One.", "b": "Other.", "model_a": "x", "model_b": "y"})
        await (await console.visitor("rater-3", "rater")).sees("/vote", "1 to go")
        await rater.goto(f"{console.url}/vote")
        await rater.keyboard.press("t")
        await expect(rater.get_by_text("You have voted on 1 pair")).to_be_visible()

        async def one_in_three_is_bad():
            await editor.goto(console.url)
            return "33.3%" in await editor.locator("#served").inner_text()

        await eventually(one_in_three_is_bad)
        await editor.get_by_role("link", name="Read 1 flag").click()
        await editor.get_by_role("button", name="Add to this guideline").click()
        await editor.get_by_label("Guideline").fill("Fail an invented prize.")
        await editor.get_by_role("button", name="Propose this edit").click()
        await expect(editor.locator(".diff ins")).to_have_text("Fail an invented prize.")
        assert await judged_under("waiting") == 1

        await editor.get_by_role("button", name="Approve").click()
        await expect(editor.get_by_role("status")).to_contain_text("Approved version 2 by editor-1")
        assert await judged_under("approved") == 2
        await editor.get_by_role("button", name="Roll back to version 1").click()
        await expect(editor.get_by_role("status")).to_contain_text("Rolled back to version 1 by editor-1")
        assert await judged_under("rolled back") == 1
        await browser.close()

    assert complaints == []
    failed = {
        (each["item_id"], each["rater"], each["rationale"])
        for each in await site.read("labels")
        if each["label"] == "fail"
    }
    assert failed == {(id, f"rater-{n}", "says what the context does not") for id in "23" for n in (1, 2, 3)}
