"""From settings to the broker and the models that a command needs, starting the embedded ones where none is set."""

import asyncio
import gc
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from jurat.cli.logs import configure_logs
from schemas.errors import Unavailable
from schemas.settings import Settings

if TYPE_CHECKING:
    from jurat.cli.process import Broker, Process
    from workers.model.models import Models


def collect_garbage_less() -> None:
    """With hundreds of calls in flight, the default thresholds spend a fifth of the CPU looking for cycles."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


@asynccontextmanager
async def open_models(settings: Settings, roles: Sequence[str], retry_forever: bool = False) -> AsyncIterator["Models"]:
    """The models of these tables, with no broker."""
    from workers.model.models import Models

    configure_logs(settings)
    wanted = [settings.models.table(role) for role in dict.fromkeys(roles)]
    if "generator" in roles:
        wanted += map(settings.reviser, settings.generators)
    async with AsyncExitStack() as stack:
        embedded = None
        if any(not each.base_url for each in wanted):
            from jurat.embedded.model import run_model

            server = await stack.enter_async_context(run_model(settings))
            await stack.enter_async_context(_needing("the embedded model", server.exited))
            embedded = server.settings
        models = Models(settings, embedded, retry_forever)
        stack.push_async_callback(models.close)
        await models.check(wanted)
        collect_garbage_less()
        yield models


@asynccontextmanager
async def connect(
    settings: Settings, models: Sequence[str] | None = None, *, serving: bool = False, any_installation: bool = False
) -> AsyncIterator["Process"]:
    """A process on the configured broker, or else on the embedded one.

    A `serving` process starts the embedded broker if it is not running, and waits out faults that a command reports.
    Unless `any_installation`, topics that belong to another team's settings are refused.
    """
    from jurat.cli.process import open_process
    from jurat.cli.versions import trying_out
    from workers.rubrics.startup import refuse_other_installation

    configure_logs(settings)
    async with AsyncExitStack() as stack:
        broker: Broker = "configured"
        if not settings.kafka.bootstrap:
            address, broker = await _embedded_broker(settings, serving, stack)
            kafka = settings.kafka.model_copy(update={"bootstrap": address})
            settings = settings.model_copy(update={"kafka": kafka})
        bound = await stack.enter_async_context(open_models(settings, models, serving)) if models is not None else None
        process = await stack.enter_async_context(open_process(settings, bound, serving, broker=broker))
        if not any_installation and (settings.criteria or settings.installation) and not await trying_out(process):
            refuse_other_installation(await process.rubrics.follower.ready(), settings)
        yield process


async def _embedded_broker(settings: Settings, start: bool, stack: AsyncExitStack) -> tuple[str, "Broker"]:
    from jurat.embedded.broker import AlreadyRunning, find_broker, run_broker

    folder = settings.data_dir / "kafka"
    if running := await asyncio.to_thread(find_broker, folder):
        return running, "embedded"
    if not start:
        raise Unavailable(
            f"no broker is running for {settings.data_dir}: start one with `jurat run` or `jurat broker`, "
            "or set kafka.bootstrap"
        )
    try:
        broker = await stack.enter_async_context(run_broker(folder))
    except AlreadyRunning:
        return await _embedded_broker(settings, False, stack)
    await stack.enter_async_context(_needing(f"the embedded broker (see {broker.log_file})", broker.exited))
    return broker.bootstrap, "own"


@asynccontextmanager
async def _needing(what: str, exited: Callable[[], Awaitable[int]]) -> AsyncIterator[None]:
    """Fail the enclosed work if a child process that it depends on ends."""

    async def watch() -> None:
        raise Unavailable(f"{what} stopped, with exit code {await exited()}")

    try:
        async with asyncio.TaskGroup() as tasks:
            watching = tasks.create_task(watch())
            yield
            watching.cancel()
    except BaseExceptionGroup as failures:
        raise failures.exceptions[0] from None
