"""A measured figure, as reports and records give it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure with its 95% interval. `value` is null where it is undefined. `n` counts the items behind it."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0

    def json(self) -> dict[str, Any]:
        return {"value": self.value, "low": self.low, "high": self.high, "n": self.n}

    def __str__(self) -> str:
        return "undefined" if self.value is None else f"{self.value:.2f} [{self.low:.2f}, {self.high:.2f}]"
