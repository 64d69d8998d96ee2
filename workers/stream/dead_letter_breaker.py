"""A circuit breaker for dead letters: when nearly every input fails, the fault is probably the model's."""

import asyncio
from collections import deque
from contextlib import suppress

from schemas.errors import ModelError

_WINDOW = 50
_SHARE = 0.9
_LOOK_AGAIN_SECONDS = 5.0


class DeadLetterBreaker:
    def __init__(self) -> None:
        self._recent: deque[bool] = deque(maxlen=_WINDOW)
        self._one_at_a_time = asyncio.Lock()
        self._success = asyncio.Event()
        self._cause = ""
        self._held = 0

    @property
    def paused(self) -> str | None:
        return f"nearly every input is failing, so none is being set aside: {self._cause}" if self._held else None

    def succeeded(self) -> None:
        self._recent.append(False)
        self._success.set()

    async def allows(self, error: ModelError, tried_before: bool) -> bool:
        """True if the input may become a dead letter. Otherwise this waits until it is worth trying again.

        Past the limit, inputs are tried again one at a time. One that still fails is let go only if the model answers
        a blank question, so a run of bad inputs drains slowly and a broken model costs none.
        """
        reached = self._reached()
        if reached and error.rejected and error.model_is_well and await error.model_is_well():
            # The server refuses these inputs and no others, so they must not hold up the rest.
            self._recent.clear()
            return True
        self._recent.append(True)
        if not reached:
            return True
        self._cause = str(error)
        self._held += 1
        try:
            if tried_before and error.model_is_well and await error.model_is_well():
                return True
            async with self._one_at_a_time:
                if self._reached() and self._recent[-1]:
                    self._success.clear()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._success.wait(), _LOOK_AGAIN_SECONDS)
            return False
        finally:
            self._held -= 1

    def _reached(self) -> bool:
        return sum(self._recent) >= _SHARE * _WINDOW
