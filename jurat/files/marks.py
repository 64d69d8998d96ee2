"""Marks and names as people type them, kept consistent across the files of one command."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jurat.files import cells
from schemas.errors import BadInput
from schemas.limits import LARGEST_POINT, MOST_NAMES, MOST_POINTS
from schemas.marks import WORDS
from schemas.names import folded
from schemas.record import Mark


def read_mark(value: Any) -> Mark | None:
    """None for a cell that was left unlabelled."""
    word = "" if value is None else folded(str(value))
    if word in WORDS:
        return WORDS[word]
    if word in cells.NOTHING:
        return None
    try:
        point = cells.whole_number(word)
    except BadInput:
        raise BadInput(f"{cells.shown(value)} is not pass, fail, yes, no or a whole number") from None
    if abs(point) > LARGEST_POINT:
        raise BadInput(f"{cells.shown(value)} is too large for a point on a scale")
    return point


class Vocabulary:
    """Names that differ only in letter case are one name, and a criterion has words or numbers but not both."""

    def __init__(
        self,
        criteria: Iterable[str] = (),
        pass_mark: int | None = None,
        scales: Mapping[str, Sequence[Mark]] | None = None,
    ) -> None:
        """`scales` has every mark that a criterion may be given, where that is known."""
        self._pass_mark, self._scales = pass_mark, scales or {}
        self._spellings: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._spellings["criterion"] = {folded(name): name for name in criteria}
        self.marks: defaultdict[str, set[Mark]] = defaultdict(set)

    def name(self, field: str, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        known = self._spellings[field]
        if name := known.get(folded(value)):
            return name
        name = known[folded(value)] = value.strip()
        if len(known) > MOST_NAMES and field in ("criterion", "judge"):
            raise BadInput(f"{field} has more different names than the limit of {MOST_NAMES}; is it the right column?")
        return name

    def check(self, criterion: str, mark: Mark, *, exported: bool = False) -> None:
        """An export may hold marks of every scale that the criterion has had."""
        if mark in (seen := self.marks[criterion]):
            return
        if not exported and (scale := self._scales.get(criterion)) and mark not in scale:
            raise BadInput(f"{mark!r} is not a label of {criterion}, whose scale runs from {scale[0]} to {scale[-1]}")
        if not exported and self._pass_mark is None and any(type(other) is not type(mark) for other in seen):
            raise BadInput(
                f"{mark!r} for {criterion}, which elsewhere has {next(iter(seen))!r}: use pass and fail or numbers, "
                "or say which number passes, as in --pass-mark 1"
            )
        if len(seen) >= MOST_POINTS:
            raise BadInput(f"{criterion} has more different numbers than the limit of {MOST_POINTS} on one scale")
        seen.add(mark)
