"""Votes as columns of integers, and which of them count."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import count, zip_longest
from typing import Any, NamedTuple, Self

import numpy as np

from monitoring.statistics.estimate import Bools, Ints
from schemas.errors import BadInput
from schemas.pairs import Ballots, named_like_a_model

GENERATORS = 2000
"""The most that are ranked at once: the fit solves a dense system."""
LOSS, TIE, WIN = 0, 1, 2

_POINTS = {"b": LOSS, "tie": TIE, "a": WIN}
_ORDERS = {None: 0, "ab": 1, "ba": -1}


class Rater(NamedTuple):
    name: str
    """Empty for votes that name nobody."""
    is_judge: bool


@dataclass(frozen=True)
class VoteTable:
    """Each array has an entry for each vote, in arrival order. Votes on one pair agree on which side is a."""

    models: Sequence[str]
    raters: Sequence[Rater]
    guessed: Sequence[Rater]
    """Raters of whom nothing but the name says whether they are people or judges."""
    a: Ints
    b: Ints
    points: Ints
    """a's: LOSS, TIE or WIN."""
    rater: Ints
    pair: Ints
    input: Ints
    """−1 where unknown."""
    first: Ints
    """The side that was shown first: 1 for a, −1 for b."""
    longer: Ints
    """The longer side, likewise; 0 for neither or unknown."""
    rerun: Ints

    def __len__(self) -> int:
        return len(self.a)

    def take(self, rows: Bools | Ints) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        taken: dict[str, Any] = {name: each[rows] for name, each in columns.items() if isinstance(each, np.ndarray)}
        return replace(self, **taken)

    def of_raters(self, wanted: Callable[[Rater], bool]) -> Self:
        return self.take(np.array([wanted(rater) for rater in self.raters], dtype=bool)[self.rater])

    def sittings(self) -> Ints:
        """The same number for one rater's votes on one pair. Votes that name nobody are each a sitting."""
        if np.bincount(self.pair).max(initial=0) < 2:
            return np.arange(len(self))
        named = np.array([bool(rater.name) for rater in self.raters], dtype=bool)[self.rater]
        return numbered(np.where(named, self.pair * len(self.raters) + self.rater, -1 - np.arange(len(self))))


def numbered(keys: Ints) -> Ints:
    """0, 1, 2 … in place of the distinct keys."""
    return np.unique(keys, return_inverse=True)[1]


def same_name(name: str) -> str:
    """Names that differ only in letter case, spacing or how an accent is encoded are one name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def tabulate(batches: Iterable[Ballots], judges: Collection[str] = (), people: Collection[str] = ()) -> VoteTable:
    """`judges` and `people` settle the kind of raters whose votes do not say."""
    models, raters, inputs = _codes(), _codes(), _codes()
    inputs[None] = -1
    columns = [bytearray() for _ in range(9)]
    for ballots in batches:
        if not (size := len(ballots.winner)):
            continue
        voters = zip_longest(ballots.rater or [None] * size, ballots.rater_kind)
        coded = (
            _coded(ballots.model_a, models.__getitem__, size),
            _coded(ballots.model_b, models.__getitem__, size),
            _coded(ballots.winner, _POINTS.__getitem__, size),
            _coded(voters, raters.__getitem__, size),
            # Half the cost of numbering them, and two of a million ids share 64 bits in one run of thirty million.
            _coded(ballots.pair_id, hash, size),
            _coded(ballots.order, _ORDERS.__getitem__, size),
            _coded(ballots.input_id, inputs.__getitem__, size),
            _coded(ballots.extra_length_a, lambda extra: extra or 0, size),
            _coded(ballots.rerun, lambda rerun: rerun or 0, size),
        )
        for column, values in zip(columns, coded, strict=True):
            column += values.tobytes()
        if len(models) > GENERATORS:
            raise BadInput(f"the votes name more generators than the limit of {GENERATORS:,}")
    a, b, points, rater, pair, first, input, longer, rerun = (np.frombuffer(each, np.int64) for each in columns)

    model_names, model_code = _merged(list(models), np.r_[a, b], same_name)
    a, b = model_code[a], model_code[b]
    known = {same_name(name): False for name in people} | {same_name(name): True for name in judges}
    kinds = [_kind(name or "", kind, known) for name, kind in raters]
    rater_names, rater_code = _merged([each for each, _ in kinds], rater, lambda r: (same_name(r.name), r.is_judge))

    meeting = np.minimum(a, b) * GENERATORS + np.maximum(a, b)
    pair = numbered(np.where(pair == hash(None), np.arange(len(pair)), pair ^ meeting))
    # Some files write a pair's other order by swapping its generators.
    turned = (a > b) & (np.bincount(pair, a < b) > 0)[pair]
    sign = np.where(turned, -1, 1)
    return VoteTable(
        models=model_names,
        raters=rater_names,
        guessed=sorted(
            {
                rater_names[code]
                for code, (each, guessed) in zip(rater_code, kinds, strict=True)
                if guessed and each.name
            }
        ),
        a=np.where(turned, b, a),
        b=np.where(turned, a, b),
        points=np.where(turned, WIN - points, points),
        rater=rater_code[rater],
        pair=pair,
        input=input,
        first=np.where(first < 0, -sign, sign),
        longer=np.sign(longer) * sign,
        rerun=rerun,
    )


def _coded(column: Iterable[Any], code: Callable[[Any], int], size: int) -> Ints:
    """An empty column is all None."""
    return np.fromiter(map(code, column), np.int64, size) if column else np.full(size, code(None), np.int64)


def _codes() -> defaultdict[Any, int]:
    return defaultdict(count().__next__)


def _kind(name: str, kind: str | None, known: dict[str, bool]) -> tuple[Rater, bool]:
    """The rater, and whether its kind is a guess."""
    stated = known.get(same_name(name)) if kind is None else kind == "judge"
    return Rater(name, named_like_a_model(name) if stated is None else stated), stated is None


def _merged(spellings: list[Any], uses: Ints, key: Callable[[Any], Hashable]) -> tuple[list[Any], Ints]:
    """The commonest spelling of each name, sorted so that the votes' order cannot show, and each spelling's place."""
    counts = np.bincount(uses, minlength=len(spellings)).tolist()
    commonest = {key(spelling): spelling for _, spelling in sorted(zip(counts, spellings, strict=True))}
    names = sorted(commonest.values())
    place = {key(name): number for number, name in enumerate(names)}
    return names, np.array([place[key(spelling)] for spelling in spellings], dtype=np.int64)
