"""Changes in traffic that need no labels, found by ADWIN (Bifet and Gavaldà, 2007)."""

from collections import deque
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from river import drift, stats, utils

RECENT = 200
"""How many of the latest values make up a signal's present level."""
_REMEMBERED = 20_000
_LEAST_SHIFT = 0.05
_FALSE_ALARM = 1e-5


class Shift(NamedTuple):
    before: float
    after: float


class ShiftDetector:
    """Follows one signal between 0 and 1. `direction` is 1 if only a rise matters, −1 if only a fall, else 0."""

    def __init__(self, direction: int = 0, shift: Shift | None = None) -> None:
        self.direction, self.shift = direction, shift
        self._adwin = drift.ADWIN(delta=_FALSE_ALARM)
        self._recent: Any = utils.Rolling(stats.Mean, window_size=RECENT)
        self._seen = 0
        self._suspected = False
        self._values: deque[float] = deque(maxlen=_REMEMBERED)
        """Those since the last shift ended."""

    @property
    def level(self) -> float:
        return float(self._recent.get())

    def update(self, value: float) -> bool:
        """Returns whether `shift` changed: a shift began, or the signal came most of the way back."""
        self._recent.update(value)
        self._seen += 1
        if self.shift:
            before, after = self.shift
            back = self._seen >= RECENT and (self.level - before) / (after - before) < 0.25
            if back:
                self.accept()
            return back
        self._values.append(value)
        self._adwin.update(value)
        if self._adwin.drift_detected and not self._suspected:
            self._suspected, self._seen = True, 0
        # The values that set ADWIN off overstate the change, so more are awaited before it is measured.
        if not self._suspected or self._seen < RECENT // 2:
            return False
        shift, self._suspected = self._split(), False
        change = shift.after - shift.before
        if abs(change) < _LEAST_SHIFT or change * self.direction < 0:
            return False
        self.shift, self._seen = shift, 0
        return True

    def _split(self) -> Shift:
        """The means before and after the least-squares change point. The earlier values are dropped."""
        sums, total = np.cumsum(self._values), len(self._values)
        sizes = np.arange(1, total - RECENT // 2 + 1)
        before, after = sums[sizes - 1] / sizes, (sums[-1] - sums[sizes - 1]) / (total - sizes)
        best = int(np.argmax(sizes * (total - sizes) * (after - before) ** 2))
        self._values = deque(islice(self._values, best + 1, None), _REMEMBERED)
        return Shift(float(before[best]), float(after[best]))

    def accept(self) -> None:
        """Take the present level as normal."""
        self.shift, self._adwin = None, drift.ADWIN(delta=_FALSE_ALARM)
        self._values.clear()
