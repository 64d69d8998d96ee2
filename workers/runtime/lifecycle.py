"""The life of one process: its background tasks, its clock, and the health of its roles."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from workers.runtime.clock import Clock
from workers.runtime.role_health import RoleHealth

T = TypeVar("T")


class Runtime:
    def __init__(self, tasks: asyncio.TaskGroup, now: Clock) -> None:
        self.now = now
        self.roles: dict[str, RoleHealth] = {}
        self._tasks = tasks
        self._background: set[asyncio.Task[Any]] = set()

    def health(self, role: str) -> RoleHealth:
        return self.roles.setdefault(role, RoleHealth(role))

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run something until the runtime closes. If it fails, everything stops, so that no role sits half alive."""
        task = self._tasks.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    def stop_background(self) -> None:
        for task in self._background:
            task.cancel()


@asynccontextmanager
async def open_runtime(now: Clock) -> AsyncIterator[Runtime]:
    try:
        async with asyncio.TaskGroup() as tasks:
            runtime = Runtime(tasks, now)
            yield runtime
            runtime.stop_background()
    except BaseExceptionGroup as failures:
        # The first failure is the cause; the rest followed from it.
        raise failures.exceptions[0] from failures.exceptions[0].__cause__
