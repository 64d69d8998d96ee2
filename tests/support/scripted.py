"""A scripted OpenAI-compatible server on loopback."""

import asyncio
import inspect
import json
import math
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Call:
    """One request, with the parts that scripts look at."""

    body: dict
    headers: dict = field(default_factory=dict)
    question: dict | None = None
    """A script is asked about each question of a decisions request in turn, and this is the one."""

    @property
    def options(self):
        asked = self.question
        return [each.get("value", each.get("label")) for each in asked.get("choices") or asked["levels"]]

    @property
    def kind(self):
        """The name of the reply format (verdict, revision, …), or "logprobs", or "decision"."""
        if self.question or self.body.get("logprobs"):
            return "decision" if self.question else "logprobs"
        return self.body.get("response_format", {}).get("json_schema", {}).get("name")

    @property
    def system(self):
        return self.question["instructions"] if self.question else self.body["messages"][0]["content"]

    @property
    def user(self):
        return self.body["input"] if self.question else self.body["messages"][-1]["content"]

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


def _probabilities(answer):
    """From the probability of "pass", a verdict, or each option's probability."""
    if isinstance(answer, int | float):
        return {"pass": answer, "fail": 1 - answer}
    if "label" in answer:
        return {str(answer["label"]): 1.0}
    return {str(option): probability for option, probability in answer.items()}


def _logprobs_reply(answer):
    top = [{"token": token, "logprob": math.log(share)} for token, share in _probabilities(answer).items() if share]
    first = max(top, key=lambda each: each["logprob"])
    logprobs = {"content": [first | {"top_logprobs": top}]}
    choice = {"message": {"content": first["token"]}, "finish_reason": "length", "logprobs": logprobs}
    return Reply(body={"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 1}})


def _decision_answer(call, answer):
    if answer is None:
        return {"type": "refusal", "name": None}
    given = dict.fromkeys(call.options, 0.0) | _probabilities(answer)
    common = {"type": call.question["type"], "name": None, "confidence": max(given.values())}
    if call.question["type"] == "choice":
        listed = [{"value": option, "probability": share} for option, share in given.items()]
        return common | {"choice": max(given, key=given.get), "probabilities": listed}
    listed = [{"value": n, "label": option, "probability": given[option]} for n, option in enumerate(given)]
    return common | {"score": sum(each["value"] * each["probability"] for each in listed), "probabilities": listed}


_DECISION_USAGE = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 0,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 100,
}


def by_marker(call):
    """The judge fails a text that says FLAW, and a revision takes one FLAW out."""
    if call.kind == "revision":
        return {"text": call.text.replace("FLAW", "mended", 1)}
    if "FLAW" in call.text:
        return {"reason": "It has a flaw.", "label": "fail"}
    return {"reason": "It is sound.", "label": "pass"}


class ScriptedModel:
    """`script(call)` may be async. It returns a Reply, the content as text, or the JSON object to answer with.

    To a logprobs call or a decisions question it returns a Reply, the probability of "pass", a mapping from options to
    probabilities, or a verdict, whose label is then certain. None refuses a question. `calls` has one entry a request.
    """

    name = "scripted"

    def __init__(self, script=by_marker):
        self.script, self.calls, self.url = script, [], None
        self.in_flight = self.most_in_flight = 0

    async def _run(self, parts):
        """The script's answer to each part of one request."""
        self.calls.append(parts[0])
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            return [await reply if inspect.isawaitable(reply) else reply for reply in map(self.script, parts)]
        finally:
            self.in_flight -= 1

    async def _chat(self, request):
        call = Call(await request.json(), dict(request.headers))
        (reply,) = await self._run([call])
        if isinstance(reply, web.StreamResponse):
            return reply
        if isinstance(reply, Reply):
            return reply.response()
        if call.kind == "logprobs":
            return _logprobs_reply(reply).response()
        return Reply(reply if isinstance(reply, str) else json.dumps(reply)).response()

    async def _decisions(self, request):
        body = await request.json()
        parts = [Call(body, dict(request.headers), question) for question in body["questions"]]
        replies = await self._run(parts)
        if whole := next((reply for reply in replies if isinstance(reply, Reply)), None):
            return whole.response()
        answers = [_decision_answer(part, reply) for part, reply in zip(parts, replies, strict=True)]
        return web.json_response({"model": self.name, "answers": answers, "usage": _DECISION_USAGE})

    async def _models(self, request):
        return web.json_response({"data": [{"id": self.name}]})

    @asynccontextmanager
    async def serving(self, port=0):
        app = web.Application(client_max_size=2**24)
        app.add_routes([web.post("/v1/chat/completions", self._chat), web.get("/v1/models", self._models)])
        app.add_routes([web.post("/v1/decisions", self._decisions)])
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
