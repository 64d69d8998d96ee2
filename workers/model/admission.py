"""Taking in inputs as fast as their models work, and no faster."""

import asyncio
from collections.abc import Sequence

from workers.model.client import Model


class Admission:
    """One task calls `enter` before it starts each input, and `leave` is called when that input is done."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._models = models
        self._throttles = list(dict.fromkeys(model.endpoint.throttle for model in models))
        self._unfinished = asyncio.Semaphore(32 + 2 * sum(throttle.limit for throttle in self._throttles))
        self._may_enter = 0

    async def enter(self) -> None:
        if not self._may_enter:
            # The inputs that were just started must reach the throttle before it can say how much room is left.
            await asyncio.sleep(0)
            # A model that is down does not hold up the inputs of one that is not.
            working = [throttle for throttle in self._throttles if not throttle.paused] or self._throttles
            for throttle in working:
                await throttle.room()
            self._may_enter = max(1, min(throttle.limit - throttle.in_flight for throttle in working) // 4)
        self._may_enter -= 1
        await self._unfinished.acquire()

    def leave(self) -> None:
        self._unfinished.release()

    def paused(self) -> str | None:
        """Why a model is being waited for, if one is."""
        faults = ((model.name, model.endpoint.throttle.paused) for model in self._models)
        return next((f"{name}: {fault}" for name, fault in faults if fault), None)
