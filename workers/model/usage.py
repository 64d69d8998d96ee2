"""What model calls cost."""

from dataclasses import dataclass
from typing import Any, Self

from schemas.settings.models import ModelSettings


@dataclass
class Usage:
    calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    cost: float = 0.0

    @classmethod
    def of_call(cls, reported: Any, settings: ModelSettings) -> Self:
        """From a completion's `usage`, which a server may leave out. Prices are for a million tokens."""
        prompt, completion = _count(reported, "prompt_tokens"), _count(reported, "completion_tokens")
        cached = _count(reported.get("prompt_tokens_details"), "cached_tokens") if prompt else 0
        cached_price = settings.input_price if settings.cached_input_price is None else settings.cached_input_price
        cost = (prompt - cached) * settings.input_price + cached * cached_price + completion * settings.output_price
        return cls(1, prompt, cached, completion, cost / 1e6)

    def add(self, other: "Usage") -> None:
        self.calls += other.calls
        self.prompt_tokens += other.prompt_tokens
        self.cached_tokens += other.cached_tokens
        self.completion_tokens += other.completion_tokens
        self.cost += other.cost


def _count(reported: Any, field: str) -> int:
    count = reported.get(field) if isinstance(reported, dict) else None
    return count if isinstance(count, int) and count > 0 else 0
