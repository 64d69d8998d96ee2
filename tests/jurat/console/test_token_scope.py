from tests.support.console import Visitor, decision, open_console


async def test_a_generator_submits_and_reads_only_in_its_own_name(site):
    theirs, nobodys = (
        decision("theirs", "Theirs.", generator="b", prompt="Secret."),
        decision("nobodys", "N.", generator=None),
    )
    repeat = {"id": "theirs", "text": "Theirs.", "prompt": "Secret."}
    async with open_console(site) as console:
        await console.decide(theirs, nobodys)
        stranger = console.stranger

        async def statuses(visitor):
            """Of reading b's decision, repeating it unnamed, submitting as b, and repeating the unnamed decision."""
            replies = [
                await visitor.get("/v1/decisions/theirs"),
                await visitor.post("/v1/explanations?wait", json=repeat),
                await visitor.post("/v1/explanations", json=[{"id": "as-b", "text": "B.", "generator": "b"}]),
                await visitor.post("/v1/explanations?wait", json={"id": "nobodys", "text": "N."}),
            ]
            assert all(each.status == 200 or "Secret" not in each.html for each in replies)
            return [each.status for each in replies]

        a, b = await console.visitor("a", "generator"), await console.visitor("b", "generator")
        made = await site.run("token", "create", "team", "--role", "generator", "--generator", "c", "--generator", "b")
        team = Visitor(stranger.session, stranger.url, made.out.strip())

        assert await statuses(a) == [404, 409, 403, 200]
        right, wrong = [
            await a.post("/v1/explanations?wait", json=repeat | {"text": guess}) for guess in ("Theirs.", "No.")
        ]
        assert right.json == wrong.json
        assert "by another generator or with other content" in right.json["error"]
        assert await statuses(stranger) == [401, 200, 202, 200]
        for allowed in (b, team, await console.visitor("editor-1", "approver")):
            assert await statuses(allowed) == [200, 200, 202, 200]
        assert (await a.get("/v1/decisions/nobodys")).status == 200
    published = await site.read("explanations")
    assert {each["generator"] for each in published if each["id"] == "nobodys"} == {None, "a", "b", "c"}
    assert sum(each["id"] == "as-b" for each in published) == 4
