"""One installation of Jurat: a folder, its settings, topics of its own, and its processes."""

import asyncio
import inspect
import json
import os
import secrets
import signal
import socket
import sys
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import tomli_w
from aiokafka import errors

from jurat.cli.process import open_process
from jurat.cli.serving import serve_roles
from schemas.record import now
from schemas.settings import load_settings
from schemas.topics import Topic
from workers.model.models import Models
from workers.stream.kafka import NO_END, Outgoing, open_kafka
from workers.stream.provision import provision

GATE = ("intake", "judge", "critic", "ledger")
SHARED = Path(__file__).parents[3] / "shared"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


async def eventually(check, seconds=60):
    """The first true result of `check`, which may be async."""
    async with asyncio.timeout(seconds):
        while True:
            result = check()
            if result := await result if inspect.isawaitable(result) else result:
                return result
            await asyncio.sleep(0.05)


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@dataclass
class Running:
    process: asyncio.subprocess.Process
    log_file: Path

    @property
    def log(self):
        return self.log_file.read_text()

    async def says(self, text):
        await eventually(lambda: text in self.log or self.process.returncode is not None)
        assert text in self.log, self.log

    async def stop(self, how=signal.SIGTERM):
        with suppress(ProcessLookupError):
            self.process.send_signal(how)
        return await asyncio.wait_for(self.process.wait(), 60)


class Site:
    """Use with `async with`. Leaving ends its processes and deletes its topics."""

    def __init__(self, folder, bootstrap=None, model_url=None):
        self.folder, self.prefix = Path(folder), f"test-{secrets.token_hex(5)}"
        self.config = self.folder / "jurat.toml"
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("JURAT_", "OPENAI_"))
        }
        self.tables = {
            "kafka": {
                "bootstrap": bootstrap or "",
                "prefix": self.prefix,
                "partitions": 2,
                "session_timeout_seconds": 4,
            },
            "models": {"default": {"base_url": model_url or "", "name": "scripted"}},
            "criteria": {"grounded": {"guideline": "Fail if the context does not support the text."}},
            "console": {"port": free_port()},
        }
        self._running, self._stack, self._kafka = [], AsyncExitStack(), None
        self.configure()

    def configure(self, **tables):
        """Lay tables over jurat.toml. None removes a key."""
        self.tables = _merged(self.tables, tables)
        self.config.write_text(tomli_w.dumps(self.tables))

    @property
    def settings(self):
        return load_settings(self.config)

    async def _spawn(self, args, environment=None, **streams):
        command = (sys.executable, "-P", "-m", "jurat", *map(str, args))
        return await asyncio.create_subprocess_exec(
            *command, cwd=self.folder, env=self.environment | (environment or {}), **streams
        )

    async def run(self, *args, stdin=b"", environment=None):
        """Run a `jurat` command to its end."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        process = await self._spawn(args, environment, **pipes)
        self._running.append(Running(process, None))
        out, err = await process.communicate(stdin)
        return Finished(process.returncode, out.decode(), err.decode())

    async def start(self, *roles, environment=None, wait=True):
        """`jurat run ROLE…` as a process."""
        log_file = self.folder / f"run-{len(self._running)}.log"
        with log_file.open("wb") as log:
            running = Running(await self._spawn(("run", *roles), environment, stdout=log, stderr=log), log_file)
        self._running.append(running)
        if wait:
            await running.says("Running ")
        return running

    @asynccontextmanager
    async def runtime(self, *roles, now=now):
        """Jurat inside the test's own process, with these roles running. Quicker than `start`."""
        models = Models(self.settings)
        try:
            async with open_process(self.settings, models, now=now) as process:
                if roles:
                    serving = process.runtime.spawn(serve_roles(process, roles))
                yield process
                if roles:
                    serving.cancel()
                    await asyncio.wait([serving])
        finally:
            await models.close()

    async def kafka(self):
        """A connection for the test itself. The topics exist once it is open."""
        if self._kafka is None:
            self._kafka = await self._stack.enter_async_context(open_kafka(self.settings.kafka, retry_forever=True))
            await provision(self._kafka)
        return self._kafka

    async def publish(self, topic, *records):
        """As a producer that knows nothing of Jurat: no key, no header. Takes dicts, records or bytes."""
        values = (json.dumps(each).encode() if isinstance(each, dict) else each for each in records)
        messages = [Outgoing(Topic(topic), each if isinstance(each, bytes) else each.encode()) for each in values]
        await (await self.kafka()).deliver(messages)

    async def read(self, topic, count=None, seconds=60):
        """What a topic holds, as dicts. With `count`, waits until it holds that many."""
        kafka = await self.kafka()
        if count:
            found, partitions = 0, kafka.partitions[Topic(topic)]
            async with (
                asyncio.timeout(seconds),
                aclosing(kafka.scan(dict.fromkeys(partitions, (0, NO_END)))) as batches,
            ):
                async for entries in batches:
                    if (found := found + len(entries)) >= count:
                        break
        return [json.loads(entry.value) async for entry in kafka.read(Topic(topic))]

    def write(self, name, rows):
        """A JSON Lines file in the site's folder."""
        path = self.folder / name
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    async def __aenter__(self):
        return self

    async def __aexit__(self, *failure):
        for running in self._running:
            await running.stop(signal.SIGKILL)
            if running.log_file and "PYTEST_CURRENT_TEST" in os.environ:
                print(f"--- {running.log_file.name}\n{running.log[-4000:]}")
        if self._kafka:
            with suppress(errors.KafkaError, TimeoutError):
                await asyncio.wait_for(self._kafka.admin.delete_topics([self._kafka.name(each) for each in Topic]), 5)
        await self._stack.aclose()


def _merged(base, over):
    merged = dict(base)
    for key, value in over.items():
        merged[key] = _merged(base.get(key, {}), value) if isinstance(value, dict) else value
    return {key: value for key, value in merged.items() if value is not None}
