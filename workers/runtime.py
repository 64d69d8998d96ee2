"""What the roles in one process share."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, TypeVar, cast

from schemas.settings import Settings
from schemas.topics import Fold
from workers.stream.follower import Follower
from workers.stream.kafka import Kafka, open_kafka
from workers.stream.provision import provision
from workers.vitals import Vitals

if TYPE_CHECKING:
    from workers.model.roles import Models

T = TypeVar("T")


class Runtime:
    def __init__(self, settings: Settings, kafka: Kafka, models: "Models | None", tasks: asyncio.TaskGroup) -> None:
        self.settings, self.kafka, self.has_models = settings, kafka, models is not None
        self.roles: dict[str, Vitals] = {}
        self._models, self._tasks = models, tasks
        self._background: set[asyncio.Task[Any]] = set()
        self._shared: dict[object, asyncio.Task[Any]] = {}

    @property
    def models(self) -> "Models":
        assert self._models, "this command did not ask for models when it connected"
        return self._models

    def vitals(self, role: str) -> Vitals:
        return self.roles.setdefault(role, Vitals(role))

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run something until the runtime closes. If it fails, everything stops, so that no role sits half alive."""
        task = self._tasks.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    async def follow(self, fold: Fold, lazy_seconds: float = 0, *, wait: bool = True) -> Follower:
        """Keep a fold up with its topics from now on. With `wait`, return only when it has caught up."""
        follower = Follower(self.kafka, fold, lazy_seconds)
        self.spawn(follower.run())
        if wait:
            await follower.catch_up()
        return follower

    async def shared(self, factory: Callable[["Runtime"], Awaitable[T]]) -> T:
        """What `factory` makes, made once however many roles ask."""

        async def make() -> T:
            return await factory(self)

        if factory not in self._shared:
            self._shared[factory] = self.spawn(make())
        return cast(T, await asyncio.shield(self._shared[factory]))

    def stop_background(self) -> None:
        for task in self._background:
            task.cancel()


@asynccontextmanager
async def open_runtime(
    settings: Settings, models: "Models | None" = None, patient: bool = True
) -> AsyncIterator[Runtime]:
    """Connect to `settings.kafka.bootstrap`, and create or check the topics."""
    async with open_kafka(settings.kafka, patient) as kafka:
        await provision(kafka)
        try:
            async with asyncio.TaskGroup() as tasks:
                runtime = Runtime(settings, kafka, models, tasks)
                yield runtime
                runtime.stop_background()
        except BaseExceptionGroup as failures:
            # The first failure is the cause; the rest followed from it.
            raise failures.exceptions[0] from failures.exceptions[0].__cause__
