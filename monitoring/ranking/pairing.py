"""Making pairs of several generators' texts for the same inputs."""

import heapq
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import combinations

from schemas.errors import BadInput
from schemas.gate import Explanation, fingerprint
from schemas.pairs import Pair

Meeting = tuple[str, str]
"""Two generators, in sorted order."""

_Texts = dict[str, dict[tuple[str, int], Explanation]]
"""By generator, then by input and by which of the generator's texts for that input it is."""

PAIRED_GENERATORS = 200


def build_pairs(
    texts: Sequence[Explanation], covered: Mapping[Meeting, int], done: Collection[str] = ()
) -> Iterator[Pair]:
    """Every pair whose id is not `done`, each time from the two generators that have met least, `covered` included."""
    by_generator = _by_input(texts, _input)
    if not _overlap(by_generator):
        # Each generator may have brought its own prompt for the same facts.
        by_generator = _by_input(texts, _facts)
    if not _overlap(by_generator):
        raise BadInput("no two generators have a text for the same input: give them one input_id, prompt or context")
    if len(by_generator) > PAIRED_GENERATORS:
        raise BadInput(f"{len(by_generator):,} generators are over the limit of {PAIRED_GENERATORS} for making pairs")

    meetings = list(combinations(sorted(by_generator), 2))
    # Shuffled, so that a limit does not favour the start of the alphabet.
    random.Random(0).shuffle(meetings)
    queue = [
        (covered.get(meeting, 0), turn, _pairs(by_generator[meeting[0]], by_generator[meeting[1]], turn, done))
        for turn, meeting in enumerate(meetings)
    ]
    heapq.heapify(queue)
    while queue:
        met, turn, pairs = heapq.heappop(queue)
        if pair := next(pairs, None):
            yield pair
            heapq.heappush(queue, (met + 1, turn, pairs))


def _input(text: Explanation) -> str:
    if (named := (text.model_extra or {}).get("input_id")) is not None:
        return str(named).strip()
    return fingerprint(text.prompt or "", text.context) if text.prompt or text.context is not None else text.id


def _facts(text: Explanation) -> str:
    return text.id if text.context is None else fingerprint("", text.context)


def _by_input(texts: Sequence[Explanation], input_of: Callable[[Explanation], str]) -> _Texts:
    found: _Texts = defaultdict(dict)
    seen: Counter[tuple[str, str]] = Counter()
    for text in texts:
        generator, key = text.generator or "", input_of(text)
        found[generator][key, seen[generator, key]] = text
        seen[generator, key] += 1
    return found


def _overlap(by_generator: _Texts) -> bool:
    return len(set().union(*by_generator.values())) < sum(map(len, by_generator.values()))


def _pairs(
    one: Mapping[tuple[str, int], Explanation],
    other: Mapping[tuple[str, int], Explanation],
    seed: int,
    done: Collection[str],
) -> Iterator[Pair]:
    """In an order of their own, so that a limit does not spend every meeting on the same few inputs."""
    shared = sorted(one.keys() & other.keys())
    random.Random(seed).shuffle(shared)
    for key in shared:
        a, b = one[key], other[key]
        pair_id = fingerprint(key[0], [key[1], a.generator, a.text, b.generator, b.text])
        if pair_id not in done:
            # A prompt that only one of them had would give its writer away.
            prompt = a.prompt if a.prompt == b.prompt else None
            context = a.context if a.context == b.context else [a.context, b.context]
            sides = {"a": a.text, "b": b.text, "model_a": a.generator, "model_b": b.generator}
            yield Pair.admit_fields({"id": pair_id, "prompt": prompt, "context": context, **sides})
