"""One model on one server, and a single call to it."""

import asyncio
import logging
from typing import Any

import orjson

from schemas.errors import BadInput
from schemas.settings.models import ModelSettings
from workers.model import faults, metrics
from workers.model.dialect import Dialect
from workers.model.faults import Fault, Kind
from workers.model.prompt import Prompt
from workers.model.request import Request
from workers.model.throttle import Throttle
from workers.model.transport import CHAT, Transport
from workers.model.truncation import TruncationCheck, may_cut
from workers.model.usage import Usage

log = logging.getLogger(__name__)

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
        self._settings = settings
        self._transport = Transport(settings.base_url, settings.key())
        self._dialect = Dialect()
        self._truncation = TruncationCheck()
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
        self, request: Request[Any], settings: ModelSettings, cap: int, meter: Usage, background: bool
    ) -> str:
        """The content of one reply to the whole prompt, or a Fault."""
        response, tokens = await self._metered(request, settings, cap, meter, background)
        if may_cut(tokens, response.get("system_fingerprint")) and request.route == CHAT:

            async def count(probe: Prompt) -> int:
                # Never in the background, since live calls may be waiting for what it shows.
                return (await self._metered(request.with_prompt(probe), settings, cap, meter, False))[1]

            if await self._truncation.was_cut(request.prompt, tokens, count):
                raise Fault(Kind.REJECTED, f"it read only {tokens} tokens; raise the server's context size")
        return request.content(response, cap)

    async def _metered(
        self, request: Request[Any], settings: ModelSettings, cap: int, meter: Usage, background: bool
    ) -> tuple[dict[str, Any], int]:
        """The response and its count of prompt tokens, within the limits and added to the usage."""
        prompt = request.prompt
        estimate = (len(prompt.system) + len(prompt.user)) / 4 + 100
        if not (self._first_call and self._first_call.is_set()):
            await self._after_first_call()
        await self.throttle.acquire(estimate, background)
        started = self._loop.time()
        try:
            response = await self._in_dialect(request, settings, cap)
            self.throttle.answered()
        except Fault as fault:
            if fault.kind not in (Kind.REJECTED, Kind.CUT_OFF):
                self.throttle.failed(fault, started)
            raise
        finally:
            self.throttle.release(background)
            if self._first_call:
                self._first_call.set()
        self._seconds.observe(self._loop.time() - started)
        spent = Usage.of_call(response.get("usage"), settings)
        self.usage.add(spent)
        meter.add(spent)
        if spent.prompt_tokens:
            self.throttle.used(spent.prompt_tokens + spent.completion_tokens - estimate)
        return response, spent.prompt_tokens

    async def _after_first_call(self) -> None:
        if self._first_call is None:
            self._first_call = asyncio.Event()
            self._loop.call_later(_FIRST_CALL_ALONE, self._first_call.set)
        else:
            await self._first_call.wait()

    async def _in_dialect(self, request: Request[Any], settings: ModelSettings, cap: int) -> dict[str, Any]:
        dialect = known = self._dialect
        while True:
            body, key = request.body(dialect, settings, cap), self._transport.key
            try:
                response = await self._post(request.route, body, settings.timeout_seconds)
            except Fault as fault:
                if fault.kind is Kind.AUTH and self._has_newer_key(key):
                    continue
                # OpenAI refuses some parameters with a 403, and llama.cpp a role with a 500.
                refusal = fault.kind in (Kind.BAD_REQUEST, Kind.AUTH, Kind.SERVER_ERROR)
                other = dialect.after(fault.detail) if refusal else None
                if other is None or request.body(other, settings, cap) == body:
                    raise
                dialect = other
                continue
            # Only a change that helped is kept: an error may name a parameter because it quotes the prompt.
            if dialect is not known and dialect != self._dialect:
                log.info("%s refused a parameter, so calls now use %s", self.name, dialect)
                self._dialect = dialect
            return response

    def _has_newer_key(self, refused: str | None) -> bool:
        """Read the key again. A file that is missing or empty may be in the middle of being replaced."""
        try:
            self._transport.use_key(self._settings.key())
        except BadInput as error:
            log.warning("%s: %s", self.name, error)
        return self._transport.key != refused

    async def _post(self, route: str, body: bytes, seconds: float) -> dict[str, Any]:
        reply = await self._transport.send(body, seconds, route)
        try:
            response: dict[str, Any] = orjson.loads(reply)
            first = response["choices" if route == CHAT else "answers"][0]
            if not (response.get("error") or first.get("error") or first.get("finish_reason") == "error"):
                return response
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise faults.from_response(200, reply, {}, self._transport.key)

    def _export(self) -> None:
        metrics.MODEL_IN_FLIGHT.labels(self.name).set_function(lambda: self.throttle.in_flight)
        metrics.MODEL_LIMIT.labels(self.name).set_function(lambda: self.throttle.limit)
