"""The features of the `learned` screen: how a text overlaps its context, and its own words, hashed.

Stored models depend on these definitions. A signal that changes must take a new name: a model that needs the old name
then gives no score, and the judge is asked.
"""

import re
import zlib
from collections.abc import Iterable
from itertools import groupby, pairwise
from math import log1p
from typing import Any

from monitoring.screens.linear import Features, word_weights
from monitoring.screens.words import context_words, is_number, stem, words
from schemas.screens import LEARNED, WORD_BUCKETS, LinearModel

_SENTENCE_END = re.compile(r"(?<=[.!?])\s|[\n。！？।؟]")
_PUNCTUATION = re.compile(r"[^\w\s]|\n")
_TELLING_WEIGHT = -32
"""A quarter of the largest weight that any word has."""


def text_features(text: str, context: Any) -> Features:
    """Takes time in proportion to the text and the context. A word is "new" if the context lacks its stem."""
    facts = [stem(word) for word in context_words(context)]
    places = {word: place for place, word in enumerate(facts, 1)}
    sentences = [found for sentence in _SENTENCE_END.split(text) if (found := words(sentence))]
    written = [word for sentence in sentences for word in sentence]
    stems = [stem(word) for word in written]
    new = [word not in places for word in stems]
    new_words = [word for word, is_new in zip(written, new, strict=True) if is_new]
    new_numbers = sum(map(is_number, new_words))
    new_share = len(new_words) / max(1, len(written))
    copied_pairs = _copied(stems, facts, 2, 1 - new_share)
    signals = {
        "new_share": new_share,
        "new_letter_share": sum(map(len, new_words)) / max(1, sum(map(len, written))),
        "new_words": log1p(len(new_words)),
        "any_new": float(any(new)),
        "all_new": float(all(new)),
        "longest_new_run": log1p(max((len(list(run)) for is_new, run in groupby(new) if is_new), default=0)),
        # The 3 keeps a sentence of a word or two, such as "Yes.", from being the worst.
        "worst_sentence": max(
            (sum(stem(word) not in places for word in sentence) / (len(sentence) + 3) for sentence in sentences),
            default=0.0,
        ),
        "new_names": log1p(
            sum(word[0].isupper() and stem(word) not in places for sentence in sentences for word in sentence[1:])
        ),
        "numbers": log1p(sum(map(is_number, written))),
        "new_numbers": log1p(new_numbers),
        "any_new_number": float(new_numbers > 0),
        "copied_pairs": copied_pairs,
        "copied_triples": _copied(stems, facts, 3, copied_pairs),
        "context_covered": len(places.keys() & stems) / max(1, len(places)),
        "context_reached": max((places.get(word, 0) for word in stems), default=0) / max(1, len(facts)),
        "repeated_share": 1 - len(set(stems)) / max(1, len(stems)),
        "words": log1p(len(written)),
        "sentences": log1p(len(sentences)),
        "context_words": log1p(len(facts)),
    }
    marked = list(map(_marked, written, new))
    return Features(signals, _hashed({*marked, *map(" ".join, pairwise(marked)), *_PUNCTUATION.findall(text)}))


def suspect_words(model: LinearModel, text: str, context: Any) -> list[str]:
    """The text's words that count against it in a model of these features, the weightiest first."""
    known = set(map(stem, context_words(context)))
    is_new = {word: stem(word) not in known for word in words(text)}
    weights = word_weights(model.words.buckets) if model.words else [0] * WORD_BUCKETS
    weight = {word: weights[_bucket(_marked(word, new))] for word, new in is_new.items()}
    suspects = sorted((word for word in weight if weight[word] <= _TELLING_WEIGHT), key=weight.__getitem__)
    # A word that was never seen has no weight of its own, and counts only by being new.
    of_new = (term for name, term in model.signals.items() if name.startswith(f"{LEARNED}/") and "new" in name)
    if known and sum(term.weight * (term.high - term.low) for term in of_new) < 0:
        unsupported = (word for word, new in is_new.items() if new)
        suspects += sorted(unsupported, key=lambda word: (not (is_number(word) or word[0].isupper()), -len(word)))
    return list(dict.fromkeys(suspects))


def _marked(word: str, is_new: bool) -> str:
    """A word counts apart when it is new, and all numbers count as one word."""
    return ("+" if is_new else "") + ("#" if is_number(word) else word.casefold())


def _copied(stems: list[str], facts: list[str], length: int, if_too_short: float) -> float:
    """The share of the text's runs of `length` words that the context has too."""
    runs, known = (zip(*(some[start:] for start in range(length)), strict=False) for some in (stems, facts))
    count = len(stems) - length + 1
    return sum(map(set(known).__contains__, runs)) / count if count > 0 else if_too_short


def _hashed(terms: Iterable[str]) -> frozenset[int]:
    return frozenset(map(_bucket, terms))


def _bucket(term: str) -> int:
    return zlib.crc32(term.encode(errors="replace")) % WORD_BUCKETS
