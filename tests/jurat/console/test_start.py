import re
import socket

import aiohttp


async def test_run_prints_a_link_until_an_approver_has_signed_in(site):
    running = await site.start("console")
    await running.says("jurat token create")
    (link,) = re.findall(r"http://\S+token=\S+", running.log)
    async with aiohttp.ClientSession() as client:
        assert (await client.get(link, allow_redirects=False)).status == 303
        assert (
            await client.post(f"{site.settings.console.url}/v1/explanations", data='{"id":1,"text":"A"}')
        ).status == 202
    assert [each["kind"] for each in await site.read("access", 2)] == ["grant", "used"]
    assert link.partition("token=")[2] not in str(await site.read("access"))
    assert await running.stop() == 0

    again = await site.start("console")
    await again.says("jurat token create")
    assert "token=" not in again.log


async def test_a_busy_port_names_the_setting(site):
    with socket.create_server(("127.0.0.1", site.settings.console.port)):
        finished = await site.run("run", "console")
    assert finished.code == 1
    assert "change console.port" in finished.err
    assert "Traceback" not in finished.err
