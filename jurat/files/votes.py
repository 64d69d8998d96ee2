"""Files of votes, in Jurat's spelling and in those that people publish."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from jurat.files import cells
from jurat.files.formats import try_blocks
from jurat.files.layout import Layout
from jurat.files.platforms import CROWD_RATERS, WORK_FIELDS
from jurat.files.row import Block, Row
from schemas import limits
from schemas.errors import BadInput
from schemas.names import plain
from schemas.pairs import RERUNS, Ballots, Order, Pair, RaterKind, Winner, extra_length

log = logging.getLogger(__name__)

GENERATOR_ALIASES = {
    "model_a": ("model_1", "generator_a", "generator_1", "system_a", "model_left", "left_model"),
    "model_b": ("model_2", "generator_b", "generator_2", "system_b", "model_right", "right_model"),
}
_ONE_HOT: dict[str, Winner] = {"winner_model_a": "a", "winner_model_b": "b", "winner_tie": "tie"}
_FIELDS = {
    "model_a": ("left", "a", *GENERATOR_ALIASES["model_a"]),
    "model_b": ("right", "b", *GENERATOR_ALIASES["model_b"]),
    "winner": ("vote", "preference", "preferred", "choice", "result", "outcome"),
    "pair_id": ("id",),
    "rater": ("judge", "voter", "worker", "annotator", "user", "user_id", "rater_id", *CROWD_RATERS),
    "input_id": ("question_id", "prompt_id"),
    "count": ("weight",),
    "prompt": ("instruction",),
    **WORK_FIELDS,
    **dict.fromkeys(("order", "rater_kind", "length_a", "length_b", "rerun", *_ONE_HOT), ()),
}

_EXACT = ("a", "b", "tie", "model_a", "model_b")
"""These name a side even where a generator has the same name."""
_WINNER_WORDS: dict[str, Winner] = {
    **dict.fromkeys(("a", "modela", "left", "first", "awins"), "a"),
    **dict.fromkeys(("b", "modelb", "right", "second", "bwins"), "b"),
    **dict.fromkeys(("tie", "draw", "equal", "both", "neither", "bothbad", "bothgood"), "tie"),
    **dict.fromkeys(("tiebothbad", "tiebothgood", "tieinconsistent"), "tie"),
}
_ORDERS: dict[str, Order] = {"ab": "ab", "ba": "ba"}
_KINDS: dict[str, RaterKind] = {"person": "person", "human": "person", "judge": "judge", "model": "judge"}


def read_ballots(
    path: str | Path, columns: Mapping[str, str] | None = None, pairs: Mapping[str, Pair] | None = None
) -> Iterator[Ballots]:
    """`pairs`, by id, supplies the inputs and lengths that the votes lack."""
    layout = Layout(_FIELDS, ("model_a", "model_b"), columns)
    batches = (_ballots(block, layout) for block in _judged(try_blocks(path, layout)))
    return _with_pairs(path, batches, pairs) if pairs else batches


def _with_pairs(path: str | Path, batches: Iterable[Ballots], pairs: Mapping[str, Pair]) -> Iterator[Ballots]:
    about = {id: (pair.model_a, pair.input_id(), len(pair.a) - len(pair.b)) for id, pair in pairs.items()}
    unmatched = 0
    for ballots in batches:
        unmatched += (size := len(ballots.winner))
        inputs, extras = list(ballots.input_id or [None] * size), list(ballots.extra_length_a or [0] * size)
        for index, pair_id in enumerate(ballots.pair_id):
            if pair_id in about:
                unmatched -= 1
                model_a, inputs[index], extra = about[pair_id]
                extras[index] = -extra if model_a == ballots.model_b[index] != ballots.model_a[index] else extra
        yield ballots._replace(input_id=inputs, extra_length_a=extras)
    if unmatched:
        log.warning("%s: votes whose pair_id is not among the pairs: %d", path, unmatched)


def _judged(blocks: Iterable[Block]) -> Iterator[Block]:
    """Without the lines where `jurat compare` wrote an error."""
    errors = 0
    for block in blocks:
        if block.faults or "error" in block.names:
            kept = ["error" not in row.fields or "model_a" in row.fields for row in block.rows()]
            errors += kept.count(False)
            block.keep(kept)
        if block.lines:
            yield block
    if errors:
        log.warning("%s: pairs with an error in place of a vote, which do not count: %d", block.file, errors)


def _ballots(block: Block, layout: Layout) -> Ballots:
    """A column at a time, which is several times faster than a row at a time."""

    def read(field: str, convert: Callable[[Any], Any]) -> list[Any]:
        if field not in block.names:
            return []
        values = block.column(field)
        # A list in a cell, or a bad value, is left for the slow way, which knows its line.
        with suppress(TypeError, BadInput):
            meanings = {value: convert(value) for value in set(values)}
            return list(map(meanings.__getitem__, values))
        return [row.read(convert, row.fields.get(field), about=field) for row in block.rows()]

    def names(field: str) -> list[Any]:
        return (field in block.names and _plain_names(block.column(field))) or read(field, _name)

    a, b = names("model_a"), names("model_b")
    for field, side in (("model_a", a), ("model_b", b)):
        if not side or not all(side):
            row = block.row(side.index(None) if side else 0)
            raise row.error(_lacks(row, field, layout))

    # AlpacaEval grades its preference from 1, for the first output, to 2, for the second.
    graded = [plain(layout.read_from.get(name, "")) for name in ("winner", "model_a")] == ["preference", "generator1"]

    def side_alone(said: Any) -> Winner | None:
        if graded and re.fullmatch(r"1([.,]\d+)?|2([.,]0+)?", str(said).strip()):
            return "tie" if (grade := float(str(said).replace(",", "."))) == 1.5 else "a" if grade < 1.5 else "b"
        side = _side(said)
        return side if side and (said in _EXACT or _folded(said) not in map(str.casefold, {*a, *b})) else None

    read("count", _once)
    if not (winners := read("winner", side_alone)) or not all(winners):
        winners = [row.read(_winner, row, side_alone, layout) for row in block.rows()]
    lengths = [read(field, partial(_count, 2**31)) for field in ("length_a", "length_b")]
    return Ballots(
        model_a=a,
        model_b=b,
        winner=winners,
        rater=names("rater"),
        rater_kind=read("rater_kind", partial(_word, _KINDS)),
        pair_id=names("pair_id"),
        order=read("order", partial(_word, _ORDERS)),
        input_id=names("input_id") or read("prompt", _input),
        extra_length_a=list(map(extra_length, *lengths)),
        rerun=read("rerun", lambda value: _count(RERUNS, value) or 0),
    )


def _plain_names(values: list[Any]) -> list[str] | None:
    """`_name` of each, where all are short texts or all are whole numbers."""
    try:
        names = list(map(str.strip, values))
    except TypeError:
        return list(map(str, values)) if set(map(type, values)) == {int} else None
    return names if all(names) and max(map(len, names)) <= limits.NAME_CHARS else None


def _name(value: Any) -> str | None:
    value = str(int(value)) if type(value) in (int, float) and value % 1 == 0 else value
    if value is not None and (type(value) is not str or len(value) > limits.NAME_CHARS):
        raise BadInput(f"must be text of at most {limits.NAME_CHARS} characters")
    return (value or "").strip() or None


def _folded(value: Any) -> str:
    return str(value).strip().casefold()


def _word(meanings: Mapping[str, str], value: Any) -> str | None:
    if (meaning := meanings.get(plain(str(value)[:64]))) is None and _folded(value) not in cells.NOTHING:
        raise BadInput(f"{cells.shown(value)} is not {' or '.join(dict.fromkeys(meanings.values()))}")
    return meaning


def _input(prompt: Any) -> str | None:
    return None if prompt is None else (prompt if type(prompt) is str else to_json(prompt).decode()).strip() or None


def _count(most: int, value: Any) -> int | None:
    if _folded(value) in cells.NOTHING:
        return None
    if not 0 <= (number := value if type(value) is int else cells.whole_number(str(value))) <= most:
        raise BadInput(f"must be from 0 to {most:,}")
    return number


def _once(count: Any) -> None:
    if _folded(count) not in cells.NOTHING and cells.number(str(count)) != 1:
        raise BadInput("a row is one vote, and cannot be given a count or a weight; repeat it, or remove the column")


def _side(said: Any) -> Winner | None:
    return _WINNER_WORDS.get(plain(said[:64])) if isinstance(said, str) else None


def _winner(row: Row, side_alone: Callable[[Any], Winner | None], layout: Layout) -> Winner:
    """A side, a generator's name, or a 1 in one of three columns."""
    said = row.fields.get("winner")
    if said is None or not _folded(said):
        marked = [side for field, side in _ONE_HOT.items() if _folded(row.fields.get(field)) in ("1", "1.0", "true")]
        if len(marked) != 1:
            raise BadInput(_lacks(row, "winner", layout))
        return marked[0]
    name, a, b = _folded(said), _folded(row.fields["model_a"]), _folded(row.fields["model_b"])
    side = _side(said)
    named: Winner | None = "a" if name == a else "b" if name == b else None
    if side and named not in (None, side) and said not in _EXACT and a != b:
        raise BadInput(f"winner: {cells.shown(said)} is ambiguous, as a side and a generator; write model_a or model_b")
    if winner := side or side_alone(said) or named:
        return winner
    raise BadInput(f"winner: {cells.shown(said)} is not a, b, tie, or the name of one of the two generators")


def _lacks(row: Row, field: str, layout: Layout) -> str:
    headers = list(row.columns or row.fields)
    return f"{field}: is empty" if field in headers else layout.no_column(field, headers)
