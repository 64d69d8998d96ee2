"""Chooses the part of a context that the model reads beside one sentence."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from monitoring.screens.words import stem, words
from workers.model.checker.sentences import Fact

# Once a window holds a word, further facts with that word are worth this share of what they were.
REPEAT_WORTH = 0.5


class Windows:
    """An index of a context's facts by their words."""

    def __init__(self, facts: Sequence[Fact], count_tokens: Callable[[str], int]) -> None:
        self._facts = facts
        self._count_tokens = count_tokens
        places = defaultdict(list)
        for place, fact in enumerate(facts):
            for word in _stems(f"{fact.path} {fact.sentence}"):
                places[word].append(place)
        self._places = dict(places)

    def new_words(self, sentence: str) -> int:
        """How many of the sentence's words are nowhere in the context."""
        return sum(stem(word) not in self._places for word in words(sentence))

    def best(self, sentence: str, tokens: int) -> str:
        """The facts that share the most rare words with the sentence, in their own order, up to about `tokens`.

        Each next fact is chosen mainly for the words that the window still lacks, so that a sentence that draws on
        distant parts of the context finds them all. The best fact is always taken.
        """
        places = {word: np.array(self._places[word]) for word in sorted(_stems(sentence) & self._places.keys())}
        worth = {word: math.log(1 + len(self._facts) / len(found)) for word, found in places.items()}
        scores = np.zeros(len(self._facts))
        for word, found in places.items():
            scores[found] += worth[word]
        chosen: list[int] = []
        while len(chosen) < len(self._facts):
            place = int(scores.round(6).argmax())
            fact = self._facts[place]
            tokens -= max(1, self._count_tokens(_prose([fact])))
            if tokens < 0 and chosen:
                break
            chosen.append(place)
            scores[place] = -np.inf
            for word in sorted(_stems(f"{fact.path} {fact.sentence}") & places.keys()):
                scores[places[word]] -= worth[word] * (1 - REPEAT_WORTH)
                worth[word] *= REPEAT_WORTH
        return _prose([self._facts[place] for place in sorted(chosen)])


def _stems(text: str) -> set[str]:
    return set(map(stem, words(text)))


def _prose(facts: Sequence[Fact]) -> str:
    """`key path: value.` for each path, which is named once before its sentences."""
    fields = []
    for path, group in groupby(facts, lambda fact: fact.path):
        value = " ".join(fact.sentence + "." * fact.sentence[-1].isalnum() for fact in group)
        fields.append(f"{path}: {value}" if path else value)
    return " ".join(fields)
