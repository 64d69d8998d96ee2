"""A model in a role. Every model call in Jurat is `Model.ask`."""

import asyncio
import hashlib
from collections.abc import MutableMapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import orjson

from schemas.settings.models import ModelSettings
from workers.model import metrics
from workers.model.endpoint import Endpoint
from workers.model.prompt import Prompt
from workers.model.replies import ReplyFormat
from workers.model.retries import Question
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

    def at(self, temperature: float) -> Self:
        return replace(self, settings=self.settings.model_copy(update={"temperature": temperature}))

    async def ask(self, prompt: Prompt, reply: ReplyFormat[T], sample: int = 0) -> T:
        """The model's answer. Different values of `sample` are separate calls.

        Raises ModelError if this input has no usable answer. A worker waits out any other fault, however long;
        a command gets ModelUnavailable.
        """
        question = Question(self.endpoint, self.settings, prompt, reply, self.usage, self.background)
        if self.cache is None:
            return (await question.answer())[1]
        parts = (self._identity, reply.response_format, orjson.dumps((prompt.system, prompt.user, sample)))
        key = hashlib.sha256(b"".join(parts)).digest()
        # A live call must not wait on a background one, which may itself be waiting for live calls to end.
        flight = key + b"b" if self.background else key
        while (content := self.cache.get(key)) is None and (same_question := self._asking.get(flight)):
            await same_question.wait()
        if content is not None:
            metrics.MODEL_CACHE_HITS.labels(self.name).inc()
            return reply.parse(content)
        self._asking[flight] = asyncio.Event()
        try:
            self.cache[key], answer = await question.answer()
            return answer
        finally:
            self._asking.pop(flight).set()

    @cached_property
    def _identity(self) -> bytes:
        return orjson.dumps([self.server, self.name, self.settings.temperature, self.settings.extra_body])
