"""Changes in traffic that need no labels, found by ADWIN (Bifet and Gavaldà, 2007)."""

from typing import Any, NamedTuple

from river import drift, stats, utils

RECENT = 200
"""How many of the latest values make up a signal's present level."""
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
        self._settled: float | None = None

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
        # ADWIN forgets everything once it has seen a change, and the recent values may take a while to show its size.
        earlier = self._adwin.estimation
        self._adwin.update(value)
        if self._adwin.drift_detected and self._settled is None:
            self._settled, self._seen = float(earlier), 0
        if self._settled is None or self._seen < RECENT // 2:
            return False
        change, before, self._settled = self.level - self._settled, self._settled, None
        if abs(change) < _LEAST_SHIFT or change * self.direction < 0:
            return False
        self.shift, self._seen = Shift(before, self.level), 0
        return True

    def accept(self) -> None:
        """Take the present level as normal."""
        self.shift, self._adwin = None, drift.ADWIN(delta=_FALSE_ALARM)
