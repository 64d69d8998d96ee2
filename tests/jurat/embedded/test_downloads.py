import asyncio
import hashlib

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from jgo.config import GlobalSettings

from jurat.embedded.cache import cached
from jurat.embedded.jars import Jar, fetch_jars
from schemas.errors import Unavailable

JAR = Jar("org.example", "part", "1.0", 5, hashlib.sha256(b"whole").hexdigest())


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / name)


@pytest.fixture
async def replies(monkeypatch):
    """What a Maven mirror on loopback will answer, in turn, when asked for the jar."""
    queue = []

    async def jar(request):
        return queue.pop(0)

    app = web.Application()
    app.router.add_get("/org/example/part/1.0/part-1.0.jar", jar)
    async with TestServer(app) as server:
        mirror = GlobalSettings(repositories={"mirror": str(server.make_url(""))})
        monkeypatch.setattr(GlobalSettings, "load", lambda: mirror)
        yield queue


async def test_first_runs_at_the_same_time_download_once(replies):
    replies.append(web.Response(body=b"whole"))
    folders = await asyncio.gather(*(fetch_jars([JAR]) for _ in range(3)))
    assert [(folder / "part-1.0.jar").read_bytes() for folder in folders] == [b"whole"] * 3


@pytest.mark.parametrize(
    ("body", "status", "cause"), [(b"who", 200, "does not match its SHA-256"), (b"", 404, "set kafka.bootstrap")]
)
async def test_a_bad_download_is_named_and_does_not_spoil_the_next(replies, body, status, cause):
    replies += [web.Response(body=body, status=status), web.Response(body=b"whole")]
    with pytest.raises(ExceptionGroup) as failed:
        await fetch_jars([JAR])
    assert failed.group_contains(Unavailable, match=cause)
    assert (await fetch_jars([JAR]) / "part-1.0.jar").read_bytes() == b"whole"


async def test_an_interrupted_build_leaves_nothing_in_the_cache(tmp_path):
    begun = asyncio.Event()

    async def build(scratch):
        (scratch / "half").write_text("half")
        begun.set()
        await asyncio.Future()

    building = asyncio.create_task(cached("entry", build))
    await begun.wait()
    building.cancel()
    await asyncio.wait([building])
    assert {path.name for path in (tmp_path / "jurat").iterdir()} <= {"entry.lock"}
