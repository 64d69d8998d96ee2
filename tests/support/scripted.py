"""A scripted OpenAI-compatible server on loopback."""

import asyncio
import inspect
import json
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Call:
    """One request, with the parts that scripts look at."""

    body: dict
    headers: dict = field(default_factory=dict)

    @property
    def kind(self):
        """The name of the reply format: verdict, revision, …"""
        return self.body.get("response_format", {}).get("json_schema", {}).get("name")

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def user(self):
        return self.body["messages"][-1]["content"]

    def tagged(self, tag):
        return [json.loads(found) for found in re.findall(f"<{tag}>(.*?)</{tag}>", self.user)]

    @property
    def text(self):
        """The judged text, or the last rejected draft."""
        return (self.tagged("text") or self.tagged("draft") or [""])[-1]


@dataclass
class Reply:
    """Any reply. With no `body`, a completion that holds `content`."""

    content: object = None
    finish_reason: str = "stop"
    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)

    def response(self):
        body = self.body
        if body is None:
            body = {
                "choices": [
                    {"message": {"role": "assistant", "content": self.content}, "finish_reason": self.finish_reason}
                ],
                "usage": {
                    "prompt_tokens": 100,
                    "completion_tokens": 10,
                    "prompt_tokens_details": {"cached_tokens": 60},
                },
            }
        text = body if isinstance(body, str) else json.dumps(body)
        return web.Response(status=self.status, text=text, headers=self.headers, content_type="application/json")


def error(status, message="It went wrong.", code=None, headers=None):
    return Reply(status=status, body={"error": {"code": code, "message": message}}, headers=headers or {})


def by_marker(call):
    """The judge fails a text that says FLAW, and a revision takes one FLAW out."""
    if call.kind == "revision":
        return {"text": call.text.replace("FLAW", "mended", 1)}
    if "FLAW" in call.text:
        return {"reason": "It has a flaw.", "label": "fail"}
    return {"reason": "It is sound.", "label": "pass"}


class ScriptedModel:
    """`script(call)` may be async. It returns a Reply, the content as text, or the JSON object to answer with."""

    name = "scripted"

    def __init__(self, script=by_marker):
        self.script, self.calls, self.url = script, [], None
        self.in_flight = self.most_in_flight = 0

    async def _chat(self, request):
        call = Call(await request.json(), dict(request.headers))
        self.calls.append(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            reply = self.script(call)
            reply = await reply if inspect.isawaitable(reply) else reply
        finally:
            self.in_flight -= 1
        if isinstance(reply, web.StreamResponse):
            return reply
        return (
            reply if isinstance(reply, Reply) else Reply(reply if isinstance(reply, str) else json.dumps(reply))
        ).response()

    async def _models(self, request):
        return web.json_response({"data": [{"id": self.name}]})

    @asynccontextmanager
    async def serving(self, port=0):
        app = web.Application(client_max_size=2**24)
        app.add_routes([web.post("/v1/chat/completions", self._chat), web.get("/v1/models", self._models)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port, backlog=2048).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        try:
            yield self
        finally:
            await runner.cleanup()


async def never(call):
    await asyncio.Event().wait()
