"""Scores each sentence of a text against a window of its context. Everything here blocks."""

import hashlib
import re
from collections.abc import MutableMapping, Sequence
from itertools import islice
from typing import Any

import orjson
from scipy.special import softmax

from monitoring.screens.overlap import text_features
from workers.model.checker.classifier import load_classifier
from workers.model.checker.errors import CannotCheck
from workers.model.checker.languages import Languages
from workers.model.checker.result import Checked, Claim, Scores, summarise
from workers.model.checker.sentences import Fact, facts, sentences
from workers.model.checker.windows import Windows

MAX_SENTENCES = 64
MAX_FACTS = 30_000
MAX_TOKENS = 512
# A text of up to this many sentences is read beside as much of the context as fits. In a longer text each sentence is
# read beside NARROW_TOKENS of it, which costs a quarter as much.
FEW_SENTENCES = 2
NARROW_TOKENS = 110
# The most that a tokenizer adds to mark the two parts of a pair.
_MARKER_TOKENS = 4
_FACTS_TO_IDENTIFY = 50


class Reader:
    def __init__(self, model: str, threads: int, languages: Sequence[str], cache: MutableMapping[str, Scores]) -> None:
        self._model, self._codes, self._cache = model, languages, cache
        self._languages = Languages(languages)
        self._network, self._supported, self._contradicted = load_classifier(model, threads)
        self._special = re.compile("|".join(map(re.escape, self._network.special_tokens)) or "(?!)")

    def check(self, text: str, context: Any) -> Checked:
        claims = self._claims(text)
        windows = Windows(self._facts(context), self._count_tokens)
        # Every window is chosen before any is scored, so that a refusal comes quickly.
        pairs = [(self._window(windows, claim, narrow=len(claims) > FEW_SENTENCES), claim) for claim in claims]
        scored = [Claim(claim, self._score(window, claim), windows.new_words(claim)) for window, claim in pairs]
        return summarise(scored, text_features(text, context).signals)

    def _claims(self, text: str) -> list[str]:
        claims = list(islice(sentences(text, self._codes[0]), MAX_SENTENCES + 1))
        if not claims:
            raise CannotCheck("the text has no words to check")
        if len(claims) > MAX_SENTENCES:
            raise CannotCheck(f"the text has more than {MAX_SENTENCES} sentences, the checker's limit")
        # Sentences that are each too short to identify may be clear together.
        for part in (*claims, " ".join(claims)):
            if language := self._languages.foreign(part):
                raise CannotCheck(f'{self._reads}, and this seems to be in {language}: "{part[:200]}"')
        return claims

    def _facts(self, context: Any) -> list[Fact]:
        found = list(islice(facts(context, self._codes[0]), MAX_FACTS + 1))
        if not found:
            raise CannotCheck("there is no context to check the text against")
        if len(found) > MAX_FACTS:
            raise CannotCheck(f"the context has more than {MAX_FACTS:,} sentences and values, the checker's limit")
        sample = [fact.sentence for fact in found[:_FACTS_TO_IDENTIFY]]
        if sum(len(one) for one in sample if self._languages.foreign(one)) > sum(map(len, sample)) / 2:
            raise CannotCheck(f"{self._reads}, and the context seems to be in another language")
        return found

    def _window(self, windows: Windows, claim: str, *, narrow: bool) -> str:
        room = min(MAX_TOKENS, self._network.max_tokens) - _MARKER_TOKENS - self._count_tokens(claim)
        window = windows.best(claim, min(room, NARROW_TOKENS) if narrow else room)
        if self._count_tokens(window) > room:
            raise CannotCheck(f'this sentence and its evidence are too long for the model together: "{claim[:200]}"')
        return window

    def _score(self, window: str, claim: str) -> Scores:
        key = hashlib.sha256(orjson.dumps([self._model, window, claim])).hexdigest()
        if (scores := self._cache.get(key)) is None:
            chances = softmax(self._network.logits(self._plain(window), self._plain(claim))).tolist()
            contradicted = None if self._contradicted is None else chances[self._contradicted]
            scores = self._cache[key] = Scores(chances[self._supported], contradicted)
        return scores

    def _count_tokens(self, text: str) -> int:
        return self._network.count_tokens(self._plain(text))

    def _plain(self, text: str) -> str:
        """With a marker such as [SEP] left in, a text could pose as part of its own context."""
        return self._special.sub(" ", text)

    @property
    def _reads(self) -> str:
        return f"the checker reads only {', '.join(self._codes)}"
