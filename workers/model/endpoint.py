"""One model on one server, and a single call to it."""

import asyncio
import logging
import math
from typing import Any

import orjson

from schemas.settings.models import ModelSettings
from workers.model import faults, metrics
from workers.model.dialect import Dialect
from workers.model.faults import Fault, Kind
from workers.model.prompt import Prompt
from workers.model.replies import ReplyFormat
from workers.model.throttle import Throttle
from workers.model.transport import Transport
from workers.model.usage import Usage

log = logging.getLogger(__name__)

_PADDING = "\n" + " ." * 8
_FIRST_CALL_ALONE = 1.0
"""Seconds for which the first call goes alone, so that a refused parameter is refused once and not many times."""


class Endpoint:
    """Shared by the roles that name the same model, so that its limits hold for all of them together."""

    def __init__(self, settings: ModelSettings, retry_forever: bool) -> None:
        assert settings.base_url
        assert settings.name
        self.name, self.retry_forever = settings.name, retry_forever
        self.throttle = Throttle(settings, retry_forever)
        self.usage = metrics.SPENT.by_model.setdefault(self.name, Usage())
        self.answers = 0
        """Calls about real input that the server has answered."""
        self.failure_share = 0.0
        """How often a try fails though its input is sound: a moving average over the inputs that were answered."""
        self.token_caps: dict[int, int] = {}
        """A format's usual cap on tokens, and the higher one that this model needed for its thinking."""
        self._settings, self._key = settings, settings.key()
        self._transport = Transport(settings.base_url, self._key)
        self._dialect = Dialect()
        self._first_call: asyncio.Event | None = None
        self._loop = asyncio.get_running_loop()
        self._seconds = metrics.MODEL_SECONDS.labels(self.name)
        self._export()

    async def close(self) -> None:
        await self._transport.close()

    def note_recovery(self, failures: int) -> None:
        """An input was answered after this many failed tries."""
        self.failure_share = 0.97 * (1 - (1 - self.failure_share) * 0.97 ** min(failures, 8))

    async def call(
        self, prompt: Prompt, reply: ReplyFormat[Any], settings: ModelSettings, cap: int, meter: Usage, background: bool
    ) -> str:
        """The content of one completion, or a Fault."""
        estimate = (len(prompt.system) + len(prompt.user)) / 4 + 100
        if not (self._first_call and self._first_call.is_set()):
            await self._after_first_call()
        await self.throttle.acquire(estimate, background)
        started = self._loop.time()
        try:
            completion = await self._complete(prompt, reply, settings, cap)
            self.throttle.answered()
        except Fault as fault:
            if fault.kind is not Kind.REJECTED:
                self.throttle.failed(fault, started)
            raise
        finally:
            self.throttle.release(background)
            if self._first_call:
                self._first_call.set()
        self._seconds.observe(self._loop.time() - started)
        spent = Usage.of_call(completion.get("usage"), settings)
        self.usage.add(spent)
        meter.add(spent)
        if spent.prompt_tokens:
            self.throttle.used(spent.prompt_tokens + spent.completion_tokens - estimate)
        if _trimmed(completion, prompt, spent.prompt_tokens):
            if not prompt.user.endswith(_PADDING):
                # A whole prompt can come to that count by chance. If so, a slightly longer one will not.
                padded = prompt._replace(user=prompt.user + _PADDING)
                return await self.call(padded, reply, settings, cap, meter, background)
            raise Fault(Kind.REJECTED, f"it read only {spent.prompt_tokens} tokens; raise the server's context size")
        return _content(completion["choices"][0], cap)

    async def _after_first_call(self) -> None:
        if self._first_call is None:
            self._first_call = asyncio.Event()
            self._loop.call_later(_FIRST_CALL_ALONE, self._first_call.set)
        else:
            await self._first_call.wait()

    async def _complete(
        self, prompt: Prompt, reply: ReplyFormat[Any], settings: ModelSettings, cap: int
    ) -> dict[str, Any]:
        dialect = known = self._dialect
        while True:
            body = dialect.request(
                self.name, prompt, reply.response_format, settings.temperature, cap, settings.extra_body
            )
            try:
                completion = await self._post(body, settings.timeout_seconds)
            except Fault as fault:
                # OpenAI refuses some parameters with a 403, and llama.cpp a role with a 500.
                refusal = fault.kind in (Kind.BAD_REQUEST, Kind.AUTH, Kind.SERVER_ERROR)
                if not refusal or (other := dialect.after(fault.detail)) is None:
                    raise
                dialect = other
                continue
            # Only a change that helped is kept: an error may name a parameter because it quotes the prompt.
            if dialect is not known and dialect != self._dialect:
                log.info("%s refused a parameter, so calls now use %s", self.name, dialect)
                self._dialect = dialect
            return completion

    async def _post(self, body: bytes, seconds: float) -> dict[str, Any]:
        reply = await self._transport.send(body, seconds)
        try:
            completion: dict[str, Any] = orjson.loads(reply)
            choice = completion["choices"][0]
            if not (completion.get("error") or choice.get("error") or choice.get("finish_reason") == "error"):
                return completion
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise faults.from_response(200, reply, {}, self._key)

    def _export(self) -> None:
        metrics.MODEL_IN_FLIGHT.labels(self.name).set_function(lambda: self.throttle.in_flight)
        metrics.MODEL_LIMIT.labels(self.name).set_function(lambda: self.throttle.limit)


def _content(choice: dict[str, Any], cap: int) -> str:
    finish, message = choice.get("finish_reason"), choice.get("message")
    if finish == "length":
        raise Fault(Kind.CUT_OFF, f"{cap} tokens")
    if finish == "content_filter" or (isinstance(message, dict) and message.get("refusal")):
        raise Fault(Kind.REJECTED, "its reply was stopped by a content filter")
    content = message.get("content") if isinstance(message, dict) else None
    if isinstance(content, list):
        content = "".join(str(part.get("text")) for part in content if isinstance(part, dict) and "text" in part)
    return content if isinstance(content, str) else ""


def _trimmed(completion: dict[str, Any], prompt: Prompt, tokens: int) -> bool:
    """Ollama cuts a long prompt to its context size, or to half that plus two, and shows it only in the count."""
    if tokens < 1024:
        return False
    characters = len(prompt.system) + len(prompt.user)
    at_a_limit = any(math.log2(tokens - kept).is_integer() for kept in (0, 1, 2))
    if completion.get("system_fingerprint") == "fp_ollama":
        return at_a_limit or len(prompt.user.split()) > tokens
    return at_a_limit and characters > 6 * tokens
