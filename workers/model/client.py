"""A model in a role. Every model call in Jurat is `Model.ask`, `choose` or `decide`."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import orjson

from schemas.settings.models import ModelSettings
from workers.model import metrics
from workers.model.chat import ChatRequest
from workers.model.decisions import Question
from workers.model.endpoint import Endpoint
from workers.model.logprobs import LogprobsRequest
from workers.model.merging import ask_merged
from workers.model.prompt import Prompt
from workers.model.replies import ReplyFormat
from workers.model.retries import Retries
from workers.model.usage import Usage

T = TypeVar("T")


@dataclass(frozen=True)
class Model:
    """`dataclasses.replace` gives a variant: with no cache, with a lasting one, in the background, or metered apart."""

    endpoint: Endpoint
    settings: ModelSettings
    server: str
    """The configured URL, or "embedded", whose port changes from run to run."""
    cache: MutableMapping[bytes, str] | None
    """Readable replies, by a hash of model, parameters, prompt and sample index."""
    background: bool = False
    """Background calls give way to live ones."""
    usage: Usage = field(default_factory=Usage)
    _asking: dict[bytes, asyncio.Event] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.endpoint.name

    def in_background(self) -> Self:
        return replace(self, background=True)

    def at(self, temperature: float) -> Self:
        return replace(self, settings=self.settings.model_copy(update={"temperature": temperature}))

    async def ask(self, prompt: Prompt, reply: ReplyFormat[T], sample: int = 0) -> T:
        """The model's answer. Different values of `sample` are separate calls.

        Raises ModelError if this input has no usable answer. A worker waits out any other fault, however long;
        a command gets ModelUnavailable.
        """
        retries = Retries(self.endpoint, self.settings, ChatRequest(prompt, reply), self.usage, self.background)
        asked = reply.response_format + orjson.dumps((prompt.system, prompt.user, sample))
        return await self._cached(asked, retries.answer, reply.parse)

    async def choose(self, prompt: Prompt, options: Sequence[str]) -> Mapping[str, float]:
        """Each option's probability of being the reply's first token. They sum to one. Fails as `ask` does.

        Each option should be one token, such as a short word, a letter or a digit, and none may begin another.
        """
        request = LogprobsRequest(prompt, tuple(options))
        settings = self.settings.model_copy(update={"max_tokens": None}) if self.settings.max_tokens else self.settings
        retries = Retries(self.endpoint, settings, request, self.usage, self.background)
        asked = orjson.dumps(("logprobs", prompt.system, prompt.user, request.options))
        return await self._cached(asked, retries.answer, request.parse)

    async def decide(self, input: str, question: Question) -> Mapping[str, float]:
        """Each option's probability, from a decision model. They sum to one. Fails as `ask` does, and on a refusal.

        Questions about one input that start together, as under `asyncio.gather`, go in one request and share its cost.
        """

        async def answer() -> tuple[str, dict[str, float]]:
            shared = (self.endpoint, self._identity, input, self.background)
            probabilities = await ask_merged(shared, self.settings, question, self.usage)
            return orjson.dumps(probabilities).decode(), probabilities

        return await self._cached(orjson.dumps(("decisions", input, question.as_sent())), answer, orjson.loads)

    async def _cached(self, asked: bytes, call: Callable[[], Awaitable[tuple[str, T]]], parse: Callable[[str], T]) -> T:
        """`call` gives the text to keep and the answer, and `parse` gives the answer again from that text."""
        if self.cache is None:
            return (await call())[1]
        key = hashlib.sha256(self._identity + asked).digest()
        # A live call must not wait on a background one, which may itself be waiting for live calls to end.
        flight = key + b"b" if self.background else key
        while (content := self.cache.get(key)) is None and (same_question := self._asking.get(flight)):
            await same_question.wait()
        if content is not None:
            metrics.MODEL_CACHE_HITS.labels(self.name).inc()
            return parse(content)
        self._asking[flight] = asyncio.Event()
        try:
            self.cache[key], answer = await call()
            return answer
        finally:
            self._asking.pop(flight).set()

    @cached_property
    def _identity(self) -> bytes:
        return orjson.dumps([self.server, self.name, self.settings.temperature, self.settings.extra_body])
