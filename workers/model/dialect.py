"""The parameters that one server takes, learnt from its refusals."""

from dataclasses import dataclass, replace
from typing import Any, Self

import orjson

from schemas.settings.models import ModelSettings
from workers.model.prompt import Prompt


@dataclass(frozen=True)
class Dialect:
    # Ollama knows only max_tokens, and ignores the other without a word, so that one is tried first.
    token_cap: str | None = "max_tokens"
    temperature: bool = True
    response_format: str | None = "json_schema"
    system_role: bool = True
    top_logprobs: int = 20

    def request(self, settings: ModelSettings, prompt: Prompt, cap: int, schema: bytes | None) -> bytes:
        """The body of a chat call that asks for JSON in this schema or, with none, for logprobs."""
        messages = [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}]
        if not self.system_role:
            messages = [{"role": "user", "content": f"{prompt.system}\n\n{prompt.user}"}]
        body: dict[str, Any] = {"model": settings.name, "messages": messages}
        if self.token_cap:
            body[self.token_cap] = _above_thinking_budget(cap, settings.extra_body)
        if self.temperature:
            body["temperature"] = settings.temperature
        if schema is None:
            body |= {"logprobs": True, "top_logprobs": self.top_logprobs}
        elif self.response_format:
            strict = self.response_format == "json_schema"
            body["response_format"] = orjson.Fragment(schema) if strict else {"type": self.response_format}
        return orjson.dumps(body | settings.extra_body)

    def after(self, refusal: str) -> Self | None:
        """What to try in place of the parameter that a refusal names, if it names one that was sent."""
        said = refusal.lower()
        if self.token_cap and self.token_cap in said:
            return replace(self, token_cap="max_completion_tokens" if self.token_cap == "max_tokens" else None)
        if self.temperature and "temperature" in said:
            return replace(self, temperature=False)
        if self.response_format and any(word in said for word in _ABOUT_FORMAT):
            return replace(self, response_format="json_object" if self.response_format == "json_schema" else None)
        if self.system_role and any(word in said for word in _ABOUT_SYSTEM_ROLE):
            return replace(self, system_role=False)
        if "top_logprobs" in said and self.top_logprobs > 5:
            return replace(self, top_logprobs=5)
        return None


def _above_thinking_budget(cap: int, extra_body: dict[str, Any]) -> int:
    """Anthropic counts thinking against the cap, and refuses a budget that leaves nothing for the reply."""
    thinking = extra_body.get("thinking")
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    return cap + budget if isinstance(budget, int) and budget >= cap else cap


_ABOUT_FORMAT = ("response_format", "response format", "schema", "json_object", "json mode", "structured output")
_ABOUT_SYSTEM_ROLE = ("'system'", "system role", "system message", "developer instruction")
