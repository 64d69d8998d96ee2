"""A question that a chat model answers with a JSON object."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from schemas.settings.models import ModelSettings
from workers.model.dialect import Dialect
from workers.model.faults import Fault, Kind
from workers.model.prompt import Prompt, render
from workers.model.replies import ReplyFormat
from workers.model.transport import CHAT

T = TypeVar("T")


@dataclass(slots=True)
class ChatRequest(Generic[T]):
    prompt: Prompt
    reply: ReplyFormat[T]
    route = CHAT

    @property
    def max_tokens(self) -> int:
        return self.reply.max_tokens

    def with_prompt(self, prompt: Prompt) -> "ChatRequest[T]":
        return ChatRequest(prompt, self.reply)

    def blank(self) -> "ChatRequest[T]":
        return self.with_prompt(Prompt(self.prompt.system, render("model/blank")))

    def body(self, dialect: Dialect, settings: ModelSettings, cap: int) -> bytes:
        return dialect.request(settings, self.prompt, cap, self.reply.response_format)

    def content(self, response: dict[str, Any], cap: int) -> str:
        choice = unfiltered_choice(response)
        if choice.get("finish_reason") == "length":
            raise Fault(Kind.CUT_OFF, f"{cap} tokens")
        message = choice.get("message")
        content = message.get("content") if isinstance(message, dict) else None
        if isinstance(content, list):
            content = "".join(str(part.get("text")) for part in content if isinstance(part, dict) and "text" in part)
        return content if isinstance(content, str) else ""

    def parse(self, content: str) -> T:
        return self.reply.parse(content, self.prompt.user)


def unfiltered_choice(completion: dict[str, Any]) -> dict[str, Any]:
    choice: dict[str, Any] = completion["choices"][0]
    message = choice.get("message")
    # Gemini adds the category: "content_filter: PROHIBITED_CONTENT".
    filtered = str(choice.get("finish_reason")).startswith("content_filter")
    if filtered or (isinstance(message, dict) and message.get("refusal")):
        raise Fault(Kind.REJECTED, "its reply was stopped by a content filter")
    return choice
