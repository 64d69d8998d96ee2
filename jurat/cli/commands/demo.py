"""jurat demo [--keep]"""

import asyncio
import logging
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from typing import Annotated

from aiokafka.errors import KafkaError
from rich.console import Console

from jurat.cli.connect import connect
from jurat.cli.narrator import Narrator
from jurat.cli.options import (
    Config,
    command,
    flag,
)
from jurat.cli.output import print_json, print_table
from jurat.cli.process import Process
from jurat.cli.roles import ROLES
from jurat.cli.serving import models_for, serve_roles
from jurat.cli.versions import open_rubrics
from jurat.example import EXPLANATIONS
from jurat.example.sandbox import sandbox
from jurat.example.simulation import NOTICE
from schemas.errors import Unavailable
from schemas.gate import Critique, Decision, Draft, Explanation
from schemas.settings import Settings, load_settings
from schemas.status import GATE
from schemas.topics import Topic
from workers.gate.submission import submit_and_wait
from workers.rubrics.configured import configured_rubrics
from workers.stream.kafka import NO_END, Kafka

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 30
app = command(
    "demo",
    "It uses the broker and model in your settings, else the embedded ones, "
    "with criteria, topics and a folder of its own, which it removes when it ends.",
)


@app.default
async def run(
    *,
    keep: Annotated[bool, flag("keep running, with the console and a simulated history")] = False,
    json: Annotated[bool, flag("print the decisions as JSON, and the steps as progress")] = False,
    config: Config = None,
) -> int:
    users = load_settings(config)
    with (
        tempfile.TemporaryDirectory(prefix="jurat-") as scratch,
        sandbox(users, (users.data_dir if keep else Path(scratch)) / "demo") as settings,
    ):
        async with connect(
            _for_simulated_history(settings), models_for(settings, list(ROLES) if keep else GATE), serving=True
        ) as process:
            try:
                async with _running(process, GATE):
                    complete = await _show_gate(process, json)
                if keep:
                    await _keep_running(process)
            finally:
                if users.kafka.bootstrap:
                    await _delete_topics(process.kafka)
    return 0 if complete else 1


def _for_simulated_history(settings: Settings) -> Settings:
    """The simulated labels would otherwise set off hundreds of real calls, to re-judge and to retune."""
    return settings.model_copy(
        update={
            "monitor": settings.monitor.model_copy(update={"rejudge_hours": 0}),
            "tuning": settings.tuning.model_copy(update={"retune": False}),
            "console": settings.console.model_copy(update={"notice": NOTICE}),
        }
    )


@asynccontextmanager
async def _running(process: Process, roles: Sequence[str]) -> AsyncIterator[None]:
    serving = process.runtime.spawn(serve_roles(process, roles))
    try:
        yield
    finally:
        serving.cancel()
        await asyncio.wait([serving])


async def _show_gate(process: Process, as_json: bool) -> bool:
    """Whether every explanation got a decision."""
    explanations = [Explanation.decode(line) for line in EXPLANATIONS.read_bytes().splitlines()]
    stream = sys.stderr if as_json else sys.stdout
    narrator = Narrator(Console(file=stream, width=None if stream.isatty() else 1000), process.settings.criteria)
    rubrics = configured_rubrics(process.settings, process.models.judge_models())
    judges = ", ".join(f"{name} by {each.model}" for name, each in rubrics.items())
    log.info("Publishing %d explanations, to be judged on %s", len(explanations), judges)
    watchers = [
        process.runtime.spawn(_narrate_steps(process.kafka, narrator)),
        process.runtime.spawn(_give_up_if_paused(process)),
    ]
    ended: dict[str, Decision | str] = {}
    async with aclosing(submit_and_wait(process.kafka, explanations)) as endings:
        async for index, ending in endings:
            ended[explanations[index].id] = ending
            if isinstance(ending, Decision):
                narrator.tell(ending)
    for watcher in watchers:
        watcher.cancel()

    results = {each.id: ended[each.id] for each in explanations}
    if as_json:
        print_json([{"id": key, "error": end} if isinstance(end, str) else end for key, end in results.items()])
    else:
        print()
        rows = (
            (key, "dead letter", None, end) if isinstance(end, str) else (key, end.outcome, len(end.attempts), end.text)
            for key, end in results.items()
        )
        print_table(["id", "outcome", "drafts ", "text"], rows, "Decisions")
    sys.stdout.flush()
    return all(isinstance(ending, Decision) for ending in results.values())


async def _narrate_steps(kafka: Kafka, narrator: Narrator) -> None:
    partitions = [*kafka.partitions[Topic.DRAFTS], *kafka.partitions[Topic.CRITIQUES]]
    async for entries in kafka.scan(dict.fromkeys(partitions, (0, NO_END))):
        for entry in entries:
            is_draft = kafka.topic(entry.topic) is Topic.DRAFTS
            narrator.tell(Draft.decode(entry.value) if is_draft else Critique.decode(entry.value))


async def _give_up_if_paused(process: Process) -> None:
    """Workers wait for a model for ever, but a demo has a person waiting for it."""
    seconds = 0
    while True:
        await asyncio.sleep(1)
        cause = next(filter(None, (process.runtime.health(role).paused() for role in GATE)), None)
        seconds = seconds + 1 if cause else 0
        if seconds >= PATIENCE_SECONDS:
            raise Unavailable(f"the demo cannot go on: {cause}")


async def _keep_running(process: Process) -> None:
    from jurat.example.simulation.history import publish_history

    log.info("Adding a simulated history, in which a judge drifts, so that the console has something to show.")
    await publish_history(process.kafka, process.scorecard, await open_rubrics(process))
    log.info("Other commands join this demo with --config %s", process.settings.data_dir / "jurat.toml")
    log.info("Ctrl-C ends it, and removes everything that it made.")
    with suppress(asyncio.CancelledError):
        await serve_roles(process, list(ROLES))


async def _delete_topics(kafka: Kafka) -> None:
    try:
        response = await asyncio.wait_for(kafka.admin.delete_topics([kafka.name(topic) for topic in Topic]), 10)
        deleted = not any(code for _, code in response.topic_error_codes)
    except (KafkaError, TimeoutError):
        deleted = False
    if not deleted:
        log.warning("The demo's topics, %s.*, could not be deleted", kafka.settings.prefix)
