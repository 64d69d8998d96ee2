"""A stand-in model on loopback that passes everything and costs almost no CPU, as a process of its own."""

import asyncio
import json
import math
import random
import re
import sys
import time
from contextlib import asynccontextmanager

import aiohttp
import uvloop

REASON = (
    "Every claim in the text is supported by the facts in the context, and the link between the titles is specific."
)
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


def http(body, status="200 OK", headers=""):
    data = json.dumps(body).encode()
    return (
        f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\n{headers}Content-Length: {len(data)}\r\n\r\n".encode()
        + data
    )


def completion(**message):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": None} | message}
    usage = {"prompt_tokens": 400, "completion_tokens": 30, "total_tokens": 430}
    return http(
        {"id": "1", "object": "chat.completion", "created": 1, "model": "stand-in", "choices": [choice], "usage": usage}
    )


CHOICE = {"name": "select_choice", "arguments": json.dumps({"reasons": REASON, "choice": "pass"})}
# Each library asks for its answer in a shape of its own, which a word in the request gives away.
REPLIES = {
    b"select_choice": completion(tool_calls=[{"id": "1", "type": "function", "function": CHOICE}]),
    b"Evaluation Steps": completion(content=json.dumps({"reason": REASON, "score": 10})),
    b'"explanation"': completion(content=json.dumps({"explanation": REASON, "label": "pass"})),
    b"": completion(content=json.dumps({"reason": REASON, "label": "pass"})),
}


class Server:
    """Latency is log-uniform between its two bounds. Past `slots` in flight or `per_second`, it answers 429."""

    def __init__(self, latency=(0.05, 0.05), slots=math.inf, per_second=math.inf):
        self.latency, self.slots, self.per_second = latency, slots, per_second
        self.random, self.in_flight, self.tokens = random.Random(1), 0, per_second
        self.counts, self.at = {"accepted": 0, "refused": 0, "slot_seconds": 0.0}, time.monotonic()

    def tick(self):
        elapsed, self.at = time.monotonic() - self.at, time.monotonic()
        self.counts["slot_seconds"] += elapsed * self.in_flight
        self.tokens = min(self.per_second, self.tokens + (elapsed + 1e-9) * self.per_second)

    def handle(self, head, body, transport):
        self.tick()
        if head.startswith(b"GET"):
            state = self.counts | {"at": self.at, "in_flight": self.in_flight}
            transport.write(http(state if b"/counts" in head else {"data": [{"id": "stand-in"}]}))
        elif self.in_flight >= self.slots or self.tokens < 1:
            self.counts["refused"] += 1
            wait = f"retry-after-ms: {1000 * (1 - self.tokens) / self.per_second:.0f}\r\n" if self.tokens < 1 else ""
            transport.write(http({"error": {"code": "rate_limit_exceeded"}}, "429 Too Many Requests", wait))
        else:
            self.counts["accepted"] += 1
            self.tokens, self.in_flight = self.tokens - 1, self.in_flight + 1
            low, high = self.latency
            reply = next(reply for word, reply in REPLIES.items() if word in body)
            asyncio.get_running_loop().call_later(
                low * (high / low) ** self.random.random(), self.answer, transport, reply
            )

    def answer(self, transport, reply):
        self.tick()
        self.in_flight -= 1
        if not transport.is_closing():
            transport.write(reply)


class Connection(asyncio.Protocol):
    def __init__(self, server):
        self.server, self.buffer = server, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.buffer += data
        head, blank, body = self.buffer.partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        if blank and len(body) >= (int(length[1]) if length else 0):
            self.buffer = b""
            self.server.handle(head, body, self.transport)


class StandIn:
    def __init__(self, url, http):
        self.url, self._http = url, http

    async def counts(self):
        return await (await self._http.get(f"{self.url}/counts")).json()


@asynccontextmanager
async def standin(**options):
    pipes = dict.fromkeys(("stdin", "stdout"), asyncio.subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(sys.executable, "-P", __file__, json.dumps(options), **pipes)
    try:
        async with aiohttp.ClientSession() as session:
            yield StandIn(f"http://127.0.0.1:{int(await process.stdout.readline())}/v1", session)
    finally:
        process.stdin.close()
        await process.wait()


async def serve(options):
    server = Server(**options)
    listener = await asyncio.get_running_loop().create_server(lambda: Connection(server), "127.0.0.1", 0, backlog=4096)
    print(listener.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    uvloop.run(serve(json.loads(sys.argv[1])))
