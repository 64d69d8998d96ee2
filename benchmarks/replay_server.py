"""A model server that answers from the recorded judges of d2t-spans, and bills each request by its own size."""

import json
import math
import re
from collections import Counter, defaultdict
from contextlib import asynccontextmanager

from aiohttp import web

from benchmarks.screens import read
from benchmarks.standin import REASON

JUDGE, CHEAP = "o3-mini", "llama3-3"
PRICES = {"stand-in": (2, 10), "small": (0.2, 1), "decider": (0.1, 0), "panel": (0.1, 0)}
"""For a million tokens in and out. `stand-in` is the judge."""
CHARACTERS_IN_A_TOKEN = 4


def tokens(*parts):
    spelled = (part if isinstance(part, str) else json.dumps(part, separators=(",", ":")) for part in parts if part)
    return math.ceil(sum(map(len, spelled)) / CHARACTERS_IN_A_TOKEN)


class ReplayServer:
    def __init__(self, items, guidelines):
        self.url, self._guidelines = None, guidelines
        self._ids = {item["text"]: item["id"] for item in sorted(items, key=lambda item: -len(item["text"]))}
        self._recorded = defaultdict(dict)
        for one in read("d2t-spans", "judgments"):
            self._recorded[one["item_id"], one["criterion"]][one["judge"]] = one
        self.bills = Counter()
        """By the id of the text that was asked about."""

    def _asked_about(self, words):
        if tagged := re.findall(r'<text>(".*")</text>', words):
            return self._ids.get(json.loads(tagged[-1]))
        return next((id for text, id in self._ids.items() if text in words), None)

    def _judges(self, id, words):
        criterion = next(name for name, guideline in self._guidelines.items() if guideline in words)
        return self._recorded[id, criterion]

    def _bill(self, id, model, read_tokens, written_tokens):
        price_in, price_out = PRICES[model]
        self.bills[id] += (read_tokens * price_in + written_tokens * price_out) / 1e6

    async def _chat(self, request):
        body = await request.json()
        words = "\n".join(message["content"] for message in body["messages"])
        id = self._asked_about(words)
        verdict = self._judges(id, words)[CHEAP if body["model"] == "small" else JUDGE]
        label, reason = verdict["label"], re.split(r"(?<=\.) ", verdict.get("reason") or REASON)[0]
        if "tools" in body:
            written = json.dumps({"reasons": reason, "choice": label})
            call = {"id": "1", "type": "function", "function": {"name": "select_choice", "arguments": written}}
            message = {"content": None, "tool_calls": [call]}
        else:
            mark = {"score": 10 * (label == "pass")} if "Evaluation Steps" in words else {"label": label}
            message = {"content": (written := json.dumps({"reason": reason} | mark))}
        counts = tokens(words, body.get("tools"), body.get("response_format")), tokens(written)
        self._bill(id, body["model"], *counts)
        return web.json_response(
            {
                "id": "1",
                "object": "chat.completion",
                "created": 1,
                "model": body["model"],
                "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant"} | message}],
                "usage": {"prompt_tokens": counts[0], "completion_tokens": counts[1], "total_tokens": sum(counts)},
            }
        )

    async def _decisions(self, request):
        """No decision model is recorded. `decider` answers as the cheap judge, and `panel` as the other five voting."""
        body, answers = await request.json(), []
        id = self._asked_about(body["input"])
        for question in body["questions"]:
            judges = self._judges(id, question["instructions"])
            voters = [CHEAP] if body["model"] == "decider" else judges.keys() - {JUDGE}
            chance = (sum(judges[each]["label"] == "pass" for each in voters) + 0.1) / (len(voters) + 0.2)
            chances = [{"value": "pass", "probability": chance}, {"value": "fail", "probability": 1 - chance}]
            choice = "pass" if chance > 0.5 else "fail"
            answers.append({"type": "choice", "name": None, "choice": choice, "probabilities": chances})
        count = tokens(body["input"], body["questions"])
        self._bill(id, body["model"], count, 0)
        return web.json_response({"answers": answers, "usage": {"input_tokens": count, "output_tokens": 0}})

    async def _models(self, request):
        return web.json_response({"data": [{"id": name} for name in PRICES]})

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.add_routes([web.post("/v1/chat/completions", self._chat), web.post("/v1/decisions", self._decisions)])
        app.add_routes([web.get("/v1/models", self._models)])
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        try:
            yield self
        finally:
            await runner.cleanup()
