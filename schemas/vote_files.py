"""Files of votes, in Jurat's spelling and in those that people publish."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from schemas import limits
from schemas.errors import BadInput
from schemas.files import Layout, Row, cells, read_rows
from schemas.files.layout import plain, quoted
from schemas.pairs import RERUNS, Ballot, Order, Pair, RaterKind, Winner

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
    "rater": ("judge", "voter", "worker", "worker_id", "annotator", "user", "user_id", "rater_id"),
    "input_id": ("question_id", "prompt_id"),
    **dict.fromkeys(("prompt", "order", "rater_kind", "length_a", "length_b", "rerun", *_ONE_HOT), ()),
}

_WINNERS: dict[Any, Winner] = {"a": "a", "b": "b", "tie": "tie", "model_a": "a", "model_b": "b"}
_WINNER_WORDS: dict[str, Winner] = {
    **dict.fromkeys(("a", "modela", "left", "first", "awins"), "a"),
    **dict.fromkeys(("b", "modelb", "right", "second", "bwins"), "b"),
    **dict.fromkeys(("tie", "draw", "equal", "both", "neither", "bothbad", "bothgood"), "tie"),
    **dict.fromkeys(("tiebothbad", "tiebothgood", "tieinconsistent"), "tie"),
}
_ORDERS: dict[str, Order] = {"ab": "ab", "ba": "ba"}
_KINDS: dict[str, RaterKind] = {"person": "person", "human": "person", "judge": "judge", "model": "judge"}
_RARE = frozenset({"order", "rater_kind", "length_a", "length_b", "rerun", "input_id", "prompt"})


def read_ballots(
    path: str | Path, columns: Mapping[str, str] | None = None, pairs: Mapping[str, Pair] | None = None
) -> Iterator[Ballot]:
    """`pairs`, by id, supplies the inputs and lengths that the votes lack."""
    layout = Layout(_FIELDS, ("model_a", "model_b"), columns)
    about = {id: (pair.model_a, pair.input_id(), len(pair.a) - len(pair.b)) for id, pair in (pairs or {}).items()}
    unjudged = 0
    for row in read_rows(path, layout):
        if "error" in row.fields and "winner" not in row.fields:
            unjudged += 1
            continue
        try:
            ballot = _ballot(row)
        except BadInput as error:
            raise row.error(error) from None
        if about and ballot.pair_id in about:
            model_a, input_id, extra = about[ballot.pair_id]
            swapped = model_a == ballot.model_b != ballot.model_a
            ballot = ballot._replace(input_id=input_id or ballot.input_id, extra_length_a=-extra if swapped else extra)
        yield ballot
    if unjudged:
        log.warning("%s: %d pairs have an error in place of a vote, and do not count", path, unjudged)


def _ballot(row: Row) -> Ballot:
    get = row.fields.get
    a, b = _name("model_a", get("model_a")), _name("model_b", get("model_b"))
    if not a or not b:
        raise BadInput(_lacks(row, "model_b" if a else "model_a"))
    said = get("winner")
    winner = (_WINNERS.get(said) if type(said) is str else None) or _winner(row, said, a, b)
    rater, pair_id = _name("rater", get("rater")), _name("pair_id", get("pair_id"))
    if _RARE.isdisjoint(row.fields):
        return Ballot(a, b, winner, rater, None, pair_id)
    length_a, length_b = _count(row, "length_a", 2**31), _count(row, "length_b", 2**31)
    order, kind = _word("order", get("order")), _word("rater_kind", get("rater_kind"))
    if order and order not in _ORDERS:
        raise BadInput(f"order: {cells.shown(get('order'))} is not ab or ba")
    if kind and kind not in _KINDS:
        raise BadInput(f"rater_kind: {cells.shown(get('rater_kind'))} is not person or judge")
    return Ballot(
        a,
        b,
        winner,
        rater,
        _KINDS.get(kind),
        pair_id,
        _ORDERS.get(order),
        _name("input_id", get("input_id")) or _input(get("prompt")),
        0 if length_a is None or length_b is None else length_a - length_b,
        _count(row, "rerun", RERUNS) or 0,
    )


def _name(field: str, value: Any) -> str | None:
    if type(value) is str and len(value) <= limits.NAME_CHARS:
        return value.strip() or None
    if value is None:
        return None
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    raise BadInput(f"{field}: must be text of at most {limits.NAME_CHARS} characters")


def _word(field: str, value: Any) -> str:
    return plain(_name(field, value) or "")


def _input(prompt: Any) -> str | None:
    if prompt is None:
        return None
    return (prompt if isinstance(prompt, str) else to_json(prompt).decode()).strip() or None


def _count(row: Row, field: str, most: int) -> int | None:
    value = row.fields.get(field)
    if type(value) is not int:
        if value is None or str(value).strip().lower() in cells.NOTHING:
            return None
        try:
            value = cells.whole_number(str(value), row.separator)
        except BadInput as error:
            raise BadInput(f"{field}: {error}") from None
    if not 0 <= value <= most:
        raise BadInput(f"{field}: must be from 0 to {most:,}")
    return value


def _winner(row: Row, said: Any, a: str, b: str) -> Winner:
    """A side in other words, a generator's name, or a 1 in one of three columns."""
    text = _name("winner", said) if isinstance(said, str | None) else str(said)
    if text is None:
        marked = [
            side for field, side in _ONE_HOT.items() if str(row.fields.get(field)).lower() in ("1", "1.0", "true")
        ]
        if len(marked) != 1:
            raise BadInput(_lacks(row, "winner"))
        return marked[0]
    side, name = _WINNER_WORDS.get(plain(text)), text.casefold()
    named: Winner | None = "a" if name == a.casefold() else "b" if name == b.casefold() else None
    if side and named and side != named and a != b:
        raise BadInput(
            f"winner: {cells.shown(text)} is ambiguous: it names a side and a generator; write model_a or model_b"
        )
    if winner := side or named:
        return winner
    raise BadInput(f"winner: {cells.shown(said)} is not a, b, tie, or the name of one of the two generators")


def _lacks(row: Row, field: str) -> str:
    if field in row.columns or field in row.fields:
        return f"{field}: is empty"
    return f"no {field}; found {quoted(list(row.columns or row.fields))}. Name yours with --column {field}=HEADER"
