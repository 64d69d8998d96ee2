"""Taking in inputs as fast as their models work, and no faster."""

import asyncio
from collections.abc import Callable, Sequence

from workers.model.client import Model


class Admission:
    """One task calls `enter` before it starts each input, and `leave` is called when that input is done."""

    def __init__(self, models: Callable[[], Sequence[Model]]) -> None:
        """`models` gives those that inputs call now, which change with the live rubrics."""
        self._models = models
        self._unfinished = self._most_unfinished = self._may_enter = 0
        self._left = asyncio.Event()

    async def enter(self) -> None:
        if not self._may_enter:
            # The inputs that were just started must reach the throttle before it can say how much room is left.
            await asyncio.sleep(0)
            models = {model.endpoint.throttle: model for model in self._models()}
            # A model that is down does not hold up the inputs of one that is not.
            working = [throttle for throttle in models if not throttle.paused] or list(models)
            for throttle in working:
                await throttle.room()
            self._may_enter = max(1, min((each.limit - each.in_flight for each in working), default=0) // 4)
            self._most_unfinished = 32 + 2 * sum(model.settings.concurrency for model in models.values())
        self._may_enter -= 1
        while self._unfinished >= self._most_unfinished:
            self._left.clear()
            await self._left.wait()
        self._unfinished += 1

    def leave(self) -> None:
        self._unfinished -= 1
        self._left.set()

    def paused(self) -> str | None:
        """Why a model is being waited for, if one is."""
        faults = ((model.name, model.endpoint.throttle.paused) for model in self._models())
        return next((f"{name}: {fault}" for name, fault in faults if fault), None)
