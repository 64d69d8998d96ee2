"""What the endpoint, the retries and the cache need to know of a request, whichever API it is for."""

from typing import Any, Protocol, TypeVar

from schemas.settings.models import ModelSettings
from workers.model.dialect import Dialect
from workers.model.prompt import Prompt

T_co = TypeVar("T_co", covariant=True)


class Request(Protocol[T_co]):
    @property
    def route(self) -> str:
        """The path below the server's `base_url`."""

    @property
    def prompt(self) -> Prompt:
        """All the words that the model is to read."""

    @property
    def max_tokens(self) -> int:
        """The usual cap on the reply."""

    def with_prompt(self, prompt: Prompt) -> "Request[T_co]":
        """The same kind of request in other words."""

    def blank(self) -> "Request[T_co]":
        """The same question with nothing of this input in it."""

    def body(self, dialect: Dialect, settings: ModelSettings, cap: int) -> bytes: ...

    def content(self, response: dict[str, Any], cap: int) -> str:
        """The part of the response that holds the answer. Raises Fault if the model stopped short of one."""

    def parse(self, content: str) -> T_co:
        """Raises ValueError, saying what is wrong with the content."""
