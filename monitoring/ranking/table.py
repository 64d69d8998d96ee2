"""Votes as columns of integers, and which of them count."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import count, islice
from typing import Any, NamedTuple, Self

import numpy as np

from monitoring.estimate import Bools, Ints
from schemas.errors import BadInput
from schemas.pairs import Ballot, named_like_a_model

GENERATORS = 2000
"""The most that are ranked at once: the fit solves a dense system."""
LOSS, TIE, WIN = 0, 1, 2

_POINTS = {"b": LOSS, "tie": TIE, "a": WIN}
_ORDERS = {None: 0, "ab": 1, "ba": -1}
_CHUNK = 512
"""Ballots held at once. With more, they live long enough for the garbage collector to visit them again and again."""


class Rater(NamedTuple):
    name: str
    """Empty for votes that name nobody."""
    is_judge: bool


@dataclass(frozen=True)
class VoteTable:
    """Each array has an entry for each vote, in arrival order. Votes on one pair agree on which side is a."""

    models: Sequence[str]
    raters: Sequence[Rater]
    guessed_judges: Sequence[str]
    """Raters who were taken for judges only by their names."""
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
        return replace(self, **{name: each[rows] for name, each in columns.items() if isinstance(each, np.ndarray)})

    def of_raters(self, wanted: Callable[[Rater], bool]) -> Self:
        return self.take(np.array([wanted(rater) for rater in self.raters], dtype=bool)[self.rater])

    def sittings(self) -> Ints:
        """The same number for one rater's votes on one pair. Votes that name nobody are each a sitting."""
        named = np.array([bool(rater.name) for rater in self.raters], dtype=bool)[self.rater]
        return numbered(np.where(named, self.pair * len(self.raters) + self.rater, -1 - np.arange(len(self))))


def numbered(keys: Ints) -> Ints:
    """0, 1, 2 … in place of the distinct keys."""
    return np.unique(keys, return_inverse=True)[1]


def same_name(name: str) -> str:
    """Names that differ only in letter case, spacing or how an accent is encoded are one name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def tabulate(ballots: Iterable[Ballot], judges: Collection[str] = (), people: Collection[str] = ()) -> VoteTable:
    """`judges` and `people` settle the kind of raters whose votes do not say."""
    models, raters, pair_ids, inputs = _codes(), _codes(), _codes(), _codes()
    pair_ids[None] = inputs[None] = -1
    columns: list[list[int]] = [[] for _ in range(9)]
    rest = iter(ballots)
    while chunk := list(islice(rest, _CHUNK)):
        model_a, model_b, winner, name, kind, pair_id, order, input_id, extra, again = zip(*chunk, strict=True)
        coded = (
            map(models.__getitem__, model_a),
            map(models.__getitem__, model_b),
            map(_POINTS.__getitem__, winner),
            map(raters.__getitem__, zip(name, kind, strict=True)),
            map(pair_ids.__getitem__, pair_id),
            map(_ORDERS.__getitem__, order),
            map(inputs.__getitem__, input_id),
            extra,
            again,
        )
        for column, values in zip(columns, coded, strict=True):
            column.extend(values)
        if len(models) > GENERATORS:
            raise BadInput(f"the votes name more generators than the limit of {GENERATORS:,}")
    a, b, points, rater, pair, first, input, longer, rerun = (np.array(column, dtype=np.int64) for column in columns)

    model_names, model_code = _merged(list(models), np.r_[a, b], same_name)
    a, b = model_code[a], model_code[b]
    known = {same_name(name): False for name in people} | {same_name(name): True for name in judges}
    kinds = [_kind(name or "", kind, known) for name, kind in raters]
    rater_names, rater_code = _merged([each for each, _ in kinds], rater, lambda r: (same_name(r.name), r.is_judge))

    meeting = np.minimum(a, b) * GENERATORS + np.maximum(a, b)
    pair = numbered(np.where(pair >= 0, pair * GENERATORS**2 + meeting, -1 - np.arange(len(pair))))
    # Some files write a pair's other order by swapping its generators.
    turned = (a > b) & (np.bincount(pair, a < b) > 0)[pair]
    sign = np.where(turned, -1, 1)
    return VoteTable(
        models=model_names,
        raters=rater_names,
        guessed_judges=sorted({each.name for each, guessed in kinds if guessed}),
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


def _codes() -> defaultdict[Any, int]:
    return defaultdict(count().__next__)


def _kind(name: str, kind: str | None, known: dict[str, bool]) -> tuple[Rater, bool]:
    """The rater, and whether only the name says that it is a judge."""
    stated = known.get(same_name(name)) if kind is None else kind == "judge"
    guessed = stated is None and named_like_a_model(name)
    return Rater(name, bool(stated) or guessed), guessed


def _merged(spellings: list[Any], uses: Ints, key: Callable[[Any], Hashable]) -> tuple[list[Any], Ints]:
    """The commonest spelling of each name, sorted so that the votes' order cannot show, and each spelling's place."""
    counts = np.bincount(uses, minlength=len(spellings)).tolist()
    commonest = {key(spelling): spelling for _, spelling in sorted(zip(counts, spellings, strict=True))}
    names = sorted(commonest.values())
    place = {key(name): number for number, name in enumerate(names)}
    return names, np.array([place[key(spelling)] for spelling in spellings], dtype=np.int64)
