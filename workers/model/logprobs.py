"""A question that a chat model answers with one token, whose logprobs give each option's probability."""

import math
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import orjson

from schemas.settings.models import ModelSettings
from workers.model.chat import unfiltered_choice
from workers.model.dialect import Dialect
from workers.model.faults import Fault, Kind
from workers.model.prompt import Prompt, render
from workers.model.transport import CHAT

_LEAST_MASS = 0.5
"""With less than this on the options, the model more likely meant to say something else."""
_AROUND_A_WORD = " \t\r\n\"'`*▁Ġ"
"""The last two stand for a space in the vocabularies of SentencePiece and of byte-level BPE."""


@dataclass(slots=True)
class LogprobsRequest:
    prompt: Prompt
    options: tuple[str, ...]
    route = CHAT
    max_tokens = 1

    def __post_init__(self) -> None:
        for short, long in permutations(map(_word, self.options), 2):
            if long.startswith(short):
                raise ValueError(f"one token cannot tell {short!r} from {long!r}")

    def with_prompt(self, prompt: Prompt) -> "LogprobsRequest":
        return LogprobsRequest(prompt, self.options)

    def blank(self) -> "LogprobsRequest":
        return self.with_prompt(Prompt(self.prompt.system, render("model/blank_option", options=self.options)))

    def body(self, dialect: Dialect, settings: ModelSettings, cap: int) -> bytes:
        return dialect.request(settings, self.prompt, cap, schema=None)

    def content(self, response: dict[str, Any], cap: int) -> str:
        """Each option's probability as JSON, summed over spellings such as "pass", " pass" and "Pass"."""
        by_word = {_word(option): option for option in self.options}
        mass = dict.fromkeys(self.options, 0.0)
        try:
            for each in unfiltered_choice(response)["logprobs"]["content"][0]["top_logprobs"]:
                if (word := _word(each["token"])) in by_word:
                    mass[by_word[word]] += math.exp(min(each["logprob"], 0))
        except (LookupError, TypeError, AttributeError):
            raise Fault(Kind.UNREADABLE, 'it has no logprobs; if the server gives none, set api = "chat"') from None
        return orjson.dumps(mass).decode()

    def parse(self, content: str) -> dict[str, float]:
        mass: dict[str, float] = orjson.loads(content)
        if (total := sum(mass.values())) < _LEAST_MASS:
            raise ValueError(f"its first token is one of {', '.join(self.options)} with a probability of {total:.2f}")
        return {option: share / total for option, share in mass.items()}


def _word(token: str) -> str:
    return token.strip(_AROUND_A_WORD).casefold()
