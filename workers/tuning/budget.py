"""How many model calls a tuning run may make, in all and at once."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from schemas.errors import Unavailable
from workers.model.usage import Usage


class BudgetSpent(Exception):
    """No further call may start."""


class Budget:
    """Models that count into `usage` make each call inside `slot`. A cached reply costs nothing."""

    def __init__(self, at_once: Callable[[], int], max_calls: int | None = None, max_cost: float | None = None) -> None:
        self.usage = Usage()
        self.reserved = 0
        """Calls that are kept back for later, up to half of the budget, so that every run gets somewhere."""
        self._at_once, self._max_calls, self._max_cost = at_once, max_calls, max_cost
        self._in_flight = 0
        self._queue, self._freed = asyncio.Lock(), asyncio.Event()
        self._outage: Unavailable | None = None

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with self._queue:
            while self._in_flight >= self._at_once() or not self._affords(self._in_flight + 1):
                if not self._in_flight:
                    raise BudgetSpent
                self._freed.clear()
                await self._freed.wait()
            if self._outage:
                raise self._outage
            self._in_flight += 1
        try:
            yield
        except Unavailable as outage:
            self._outage = outage
            raise
        finally:
            self._in_flight -= 1
            self._freed.set()
        # A long run of cached replies would otherwise never let the gate's work in.
        await asyncio.sleep(0)

    def _affords(self, calls: int) -> bool:
        spent = self.usage
        if self._max_calls is not None and not self._within(self._max_calls, spent.calls, calls, price=1):
            return False
        if self._max_cost is None:
            return True
        # The price of a call is known only after it, so the first goes alone and the rest are taken to be average.
        return self._within(self._max_cost, spent.cost, calls, spent.cost / spent.calls) if spent.calls else calls == 1

    def _within(self, most: float, spent: float, calls: int, price: float) -> bool:
        return spent + calls * price + min(self.reserved * price, most / 2) <= most
