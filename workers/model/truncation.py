"""Finding out whether a server read the whole prompt.

Ollama drops the start of a prompt that is over its context size, and so the guideline. The only sign is the count of
prompt tokens, which is the same for every cut prompt: the context size, or in later releases half of it. So a prompt
was cut if a longer one gets the same count. Sending that longer one is a probe. What a probe shows is remembered, so
that a process makes a few in its life.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable

from workers.model.faults import Fault, Kind
from workers.model.prompt import Prompt

_OLLAMA = "fp_ollama"
_REFUSES_LONG_PROMPTS = re.compile(r"b\d+-|vllm|fp_[0-9a-f]{10}$")
"""The fingerprints of llama.cpp, vLLM and OpenAI. A proxy in front of Ollama may give none, or one of its own."""
_LEAST_REAL_COUNT = 128
"""A lower count is taken for a placeholder, unless the server says that it is Ollama."""
_SHORT = 512
"""Jurat's prompts hardly fit in a smaller context, so a lower count is probed only if it looks like a cut."""
_PADDING, _LITTLE_PADDING = " padding", 8
"""A word that is at least one token, and how many of them are enough to change a count."""
_TINY = Prompt("Answer in JSON.", "Hello.")

Count = Callable[[Prompt], Awaitable[int]]
"""Sends a prompt to the server, and gives its count of tokens."""


class TruncationCheck:
    def __init__(self) -> None:
        self._highest = 0
        """The context holds at least this many tokens, so no cut leaves under half as many."""
        self._cut_count: int | None = None
        """The count of a cut prompt, once known. It is 0 for a server that refuses what does not fit."""
        self._most_bytes_per_token = 4.5
        """A prompt with more is probed whatever is known, since the context size can be lowered at any time."""
        self._long_probes_time_out = self._counts_are_constant = False
        self._one_at_a_time = asyncio.Lock()

    async def was_cut(self, prompt: Prompt, tokens: int, count: Count) -> bool:
        size = len(prompt.system.encode()) + len(prompt.user.encode())
        self._highest = max(self._highest, tokens)
        if not self._in_doubt(size, tokens):
            return False
        async with self._one_at_a_time:
            if not self._in_doubt(size, tokens):
                return False
            known = tokens == self._cut_count
            if not await self._longer_counts_the_same(prompt, tokens, count):
                self._most_bytes_per_token = max(self._most_bytes_per_token, 1.25 * size / tokens)
                return False
            if not known and tokens >= _LEAST_REAL_COUNT and await count(_TINY) == tokens:
                self._counts_are_constant = True
                return False
            self._cut_count = tokens
            return True

    def _in_doubt(self, size: int, tokens: int) -> bool:
        if self._counts_are_constant:
            return False
        if size > self._most_bytes_per_token * tokens:
            return True
        if self._cut_count is not None:
            return tokens == self._cut_count
        return 2 * tokens + _LITTLE_PADDING >= self._highest and (tokens >= _SHORT or _is_round(tokens))

    async def _longer_counts_the_same(self, prompt: Prompt, tokens: int, count: Count) -> bool:
        def padded(words: int) -> Prompt:
            return Prompt(prompt.system, prompt.user + _PADDING * words)

        try:
            if tokens != self._cut_count and not self._long_probes_time_out:
                # Three times the length, which clears every later prompt of up to one and a half times.
                longer = await count(padded(2 * tokens))
                if longer != tokens:
                    self._highest = max(self._highest, longer)
                    if 0 < longer < 2.9 * tokens:
                        self._cut_count = longer
                    return False
        except Fault as fault:
            if fault.kind is Kind.TIMEOUT:
                self._long_probes_time_out = True
            elif fault.kind in (Kind.REJECTED, Kind.BAD_REQUEST):
                self._cut_count = self._cut_count or 0
            else:
                raise
        try:
            # A whole prompt can come to the count of a cut one by chance. A slightly longer one then does not.
            return await count(padded(_LITTLE_PADDING)) == tokens
        except Fault as fault:
            if fault.kind is not Kind.REJECTED:
                raise
            return False


def may_cut(tokens: int, fingerprint: object) -> bool:
    """Whether a reply with this count and fingerprint can be from Ollama, directly or through a proxy."""
    if fingerprint == _OLLAMA:
        return tokens > 0
    return tokens >= _LEAST_REAL_COUNT and not (fingerprint and _REFUSES_LONG_PROMPTS.match(str(fingerprint)))


def _is_round(tokens: int) -> bool:
    """Whether a context size that a person would choose cuts to this count. Releases differ by a token or two."""
    return any((tokens + offset) % step == 0 for offset in (0, 1, -2) for step in (50, 64))
