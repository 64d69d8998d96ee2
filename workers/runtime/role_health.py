"""What a role says of itself, for `jurat status`, /healthz and /metrics."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from workers.runtime import metrics


@dataclass
class RoleHealth:
    role: str
    finished: int = 0
    paused: Callable[[], str | None] = lambda: None
    """Why the role is waiting, if it is."""
    lag: Callable[[], Awaitable[int]] | None = None
    """For a role with no consumer group. The others' lag is read from Kafka."""
    stuck_after: float | None = None
    """The role is unhealthy if it goes this many seconds without a `beat`."""
    _last_beat: float = field(default_factory=time.monotonic)

    def beat(self, finished: int = 0) -> None:
        """The role's loop is turning, whether or not there was work."""
        self._last_beat = time.monotonic()
        if finished:
            self.finished += finished
            metrics.RECORDS.labels(self.role).inc(finished)

    @property
    def stuck(self) -> bool:
        return self.stuck_after is not None and time.monotonic() - self._last_beat > self.stuck_after
