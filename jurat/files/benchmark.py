"""The files that tuning reads: benchmark texts, pairs of reasons, and rubrics."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError, model_validator

from jurat.files import Layout, Row, cells, layout_of, read_rows, record_reader
from jurat.files.explanations import FIELDS, ExplanationReader
from jurat.files.source import opened, read_chunks
from monitoring.scorecard.drafts import ItemOfText
from schemas.aliases import PART_OF
from schemas.errors import BadInput, describe
from schemas.labels import Item, ReasonPair, Source, same_content
from schemas.names import folded
from schemas.record import Frozen
from schemas.rubrics import Evidence, Rubric
from schemas.savings import Savings

SOURCES: tuple[Source, ...] = get_args(Source)


def read_drafts(
    path: str | Path, columns: Mapping[str, str], withhold: Collection[str], source: Source | None
) -> list[Item]:
    """A file of explanations, whose rows may also have an `attempt` and a `source`, and may repeat.

    The columns of `withhold`, which are people's answers, never join the context. `source` is for rows that have
    none, and must be given if the file's own means something else.
    """
    rows = list(
        read_rows(path, layout := Layout({**FIELDS, "attempt": (), "source": (), "fingerprint": ()}, ["text"], columns))
    )
    sources = [_take_source(row, source) for row in rows]
    headers = {name for row in rows for name in row.columns or row.fields}
    has_context = any((part[1].lower() if (part := PART_OF.fullmatch(name)) else name) == "context" for name in headers)
    read_explanation = ExplanationReader(rows, layout, withhold)
    read_item = record_reader(Item if has_context else ItemOfText)
    drafts: dict[tuple[str, int, str], Item] = {}
    for row, its_source in zip(rows, sources, strict=True):
        one = read_explanation(row)
        own = {"item_id": one.id, "text": one.text, "attempt": row.fields.get("attempt") or 0, "source": its_source}
        facts = one.model_dump(include={"context", "prompt", "generator", "item_added_at"})
        item = read_item(replace(row, fields=own)).model_copy(update=facts)
        # An export tells the texts of an id that was used again apart by their fingerprints.
        first = drafts.setdefault((item.item_id, item.attempt, str(row.fields.get("fingerprint") or "")), item)
        if first is not item and not same_content(first, item):
            raise row.error(f"the id {item.item_id!r} was given to another text or context above")
    last = {item_id: attempt for item_id, attempt, _ in sorted(drafts)}
    return [item.model_copy(update={"last": item.attempt == last[item.item_id]}) for item in drafts.values()]


def _take_source(row: Row, otherwise: Source | None) -> Source:
    if (word := str(row.fields.get("source") or "").strip().casefold()) in SOURCES:
        del row.fields["source"]
        return word
    if word and not otherwise:
        raise row.error(f"source is not one of {', '.join(SOURCES)}; if it means something else, add --source")
    return otherwise or "sampled"


_PAIR_ALIASES = {
    "first": ("judge_reason", "reason", "reason_a", "reason_1", "a"),
    "second": ("rationale", "human_rationale", "human_reason", "reason_b", "reason_2", "b"),
    "same": ("label", "same_reason", "match"),
}
_SAME = dict.fromkeys(("same", "true", "yes", "y", "1"), True)
_SAME |= dict.fromkeys(("different", "false", "no", "n", "0"), False)


def read_reason_pairs(path: str | Path, columns: Mapping[str, str]) -> list[ReasonPair]:
    read, pairs = record_reader(ReasonPair), []
    for row in read_rows(path, layout_of(ReasonPair, columns, **_PAIR_ALIASES)):
        if (same := _SAME.get(folded(str(said := row.fields.get("same", ""))))) is None:
            raise row.error(f"same: {cells.shown(said)} is not same, different, yes or no")
        pairs.append(read(replace(row, fields=row.fields | {"same": same})))
    if not pairs:
        raise BadInput(f"{path} holds no pairs of reasons")
    return pairs


class FiledRubric(Frozen):
    """One criterion's part of what `jurat tune --json` or `jurat rubric export` printed."""

    definition: Rubric
    diff: str = ""
    evidence: Evidence | None = None
    savings: Savings | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_evidence(cls, fields: Any) -> Any:
        """Tuning prints the fields of its evidence beside the rubric."""
        measured = isinstance(fields, dict) and (fields.get("improved") or fields.get("inconclusive"))
        return fields | {"evidence": fields} if measured else fields


class _RubricFile(Frozen):
    criteria: dict[str, FiledRubric]


def read_rubric_file(path: str | Path) -> dict[str, FiledRubric]:
    try:
        with opened(path) as binary:
            return _RubricFile.model_validate_json("".join(map("".join, read_chunks(str(path), binary)))).criteria
    except ValidationError as error:
        raise BadInput(f"{path}: not from `jurat tune --json` or `jurat rubric export`: {describe(error)}") from None


def read_rubrics(path: str | Path) -> dict[str, Rubric]:
    filed = read_rubric_file(path)
    return {name: each.definition.model_copy(update={"criterion": name}) for name, each in filed.items()}
