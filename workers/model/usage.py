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
        """From a response's `usage`, which a server may leave out. Prices are for a million tokens."""
        if not isinstance(reported, dict):
            return cls(1)
        prompt = _count(reported, "prompt_tokens") or _count(reported, "input_tokens")
        completion = _count(reported, "completion_tokens") or _count(reported, "output_tokens")
        details = reported.get("prompt_tokens_details") or reported.get("input_tokens_details")
        cached = _count(details, "cached_tokens") or _count(reported, "cache_read_input_tokens")
        unexplained = _count(reported, "total_tokens") - prompt - completion
        if cached > prompt or cached == unexplained:
            # This server reports cached tokens apart from the prompt's.
            prompt, unexplained = prompt + cached, unexplained - cached
        if prompt and unexplained > 0:
            # Gemini counts thinking only in the total, and bills it as output.
            completion += unexplained
        cached_price = settings.input_price if settings.cached_input_price is None else settings.cached_input_price
        cost = (prompt - cached) * settings.input_price + cached * cached_price + completion * settings.output_price
        return cls(1, prompt, cached, completion, cost / 1e6)

    def split(self, parts: int) -> list["Usage"]:
        """Shares that are as equal as whole numbers allow, and add up to this."""
        counts = (self.calls, self.prompt_tokens, self.cached_tokens, self.completion_tokens)
        shares = ([(count + part) // parts for count in counts] for part in range(parts))
        return [Usage(calls, prompt, cached, output, self.cost / parts) for calls, prompt, cached, output in shares]

    def add(self, other: "Usage") -> None:
        self.calls += other.calls
        self.prompt_tokens += other.prompt_tokens
        self.cached_tokens += other.cached_tokens
        self.completion_tokens += other.completion_tokens
        self.cost += other.cost


def _count(reported: Any, field: str) -> int:
    count = reported.get(field) if isinstance(reported, dict) else None
    return count if isinstance(count, int) and count > 0 else 0
