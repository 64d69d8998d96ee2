"""Working through a file with a model: many inputs at once, and the results in the file's order."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, TypeVar

from workers.model.admission import Admission
from workers.model.client import Model

T = TypeVar("T")
R = TypeVar("R")


async def in_order(
    inputs: Sequence[T],
    work: Callable[[T], Coroutine[Any, Any, R]],
    report: Callable[[R], None],
    models: Sequence[Model],
) -> None:
    """Inputs start as fast as the models have room, so one slow call holds back reports and no other call."""
    admission = Admission(lambda: models)
    started: asyncio.Queue[asyncio.Task[R]] = asyncio.Queue()

    async def report_all() -> None:
        for _ in inputs:
            report(await (await started.get()))

    try:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(report_all())
            for each in inputs:
                await admission.enter()
                task = tasks.create_task(work(each))
                task.add_done_callback(lambda _: admission.leave())
                started.put_nowait(task)
    except BaseExceptionGroup as failures:
        raise failures.exceptions[0] from None
