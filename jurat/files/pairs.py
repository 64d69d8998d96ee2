"""Files to compare: ready pairs, or several generators' texts for the same inputs."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

from jurat.files import Layout, Row, read_rows, record_reader
from jurat.files.explanations import FIELDS, ExplanationReader
from jurat.files.layout import quoted
from jurat.files.source import name_of
from jurat.files.votes import GENERATOR_ALIASES
from schemas.aliases import ALIASES, field_of
from schemas.errors import BadInput
from schemas.gate import Explanation
from schemas.pairs import REUSED_PAIR_ID, Pair

log = logging.getLogger(__name__)

_FIELDS = {
    **FIELDS,
    **GENERATOR_ALIASES,
    "id": ("pair_id", *FIELDS["id"]),
    "input_id": ("question_id", "prompt_id"),
    "context": ALIASES["context"],
    "prompt": ("input", "question", "instruction", "user_input"),
    "a": ("text_a", "response_a", "output_a", "answer_a", "output_1", "response_1", "answer_1"),
    "b": ("text_b", "response_b", "output_b", "answer_b", "output_2", "response_2", "answer_2"),
}
_UNNAMED = {"model_a": "output_1", "model_b": "output_2"}


def read_comparison(path: str | Path, columns: Mapping[str, str] | None = None) -> tuple[list[Pair], list[Explanation]]:
    """The file's pairs or its texts, whichever it holds. A pair with no id is named by a hash of its content."""
    layout = Layout(_FIELDS, (), columns)
    if not (rows := list(read_rows(path, layout))):
        raise BadInput(f"{name_of(path)} holds no pairs or texts")
    headers = list((first := rows[0]).columns or first.fields)
    if "a" in headers and "b" in headers:
        # `Pair` reads the topic's other aliases of the prompt.
        read = [name for name in headers if field_of(name) == "prompt" and "prompt" not in headers]
        if unused := [name for name in first.columns if name and name not in (*Pair.model_fields, *read)]:
            log.warning("%s: %s: not shown to the judge, which reads prompt and context", first.file, quoted(unused))
        return _pairs(rows), []
    if "text" in headers and "generator" in headers:
        return [], _texts(rows, layout)
    wanted = ("text", "generator") if {"text", "generator"} & set(headers) else ("a", "b")
    missing = next(field for field in wanted if field not in headers)
    raise first.error(f"needs pairs (a, b) or texts (text, generator): {layout.no_column(missing, headers)}")


def _pairs(rows: Iterable[Row]) -> list[Pair]:
    read = record_reader(Pair)
    pairs: dict[str, Pair] = {}
    for row in rows:
        named = _UNNAMED if _UNNAMED.keys().isdisjoint(row.columns or row.fields) else {}
        if row.separator and {"prompt", "a", "b"}.isdisjoint(row.fields):
            raise row.error("has no prompt and neither text")
        unnamed = "id" not in row.fields
        row.fields = {"id": "unnamed", **named, **row.fields}
        pair = read(row)
        if unnamed:
            pair = pair.model_copy(update={"id": pair.fingerprint()})
        if pairs.setdefault(pair.id, pair) != pair:
            raise row.error(REUSED_PAIR_ID)
    return list(pairs.values())


def _texts(rows: list[Row], layout: Layout) -> list[Explanation]:
    read, texts = ExplanationReader(rows, layout), []
    for row in rows:
        row.fields.setdefault("id", f"line-{row.line}")
        texts.append(read(row).model_copy(update={"input_id": row.fields.get("input_id")}))
        if not texts[-1].generator:
            raise row.error("generator: is empty")
    return texts
