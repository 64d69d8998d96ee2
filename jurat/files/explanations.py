"""Files of explanations, where a table's other columns are the context."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from jurat.files import cells
from jurat.files.formats import read_rows
from jurat.files.headers import ANSWERED, SHOWN, holds_answers, why_column
from jurat.files.layout import Layout, bare, quoted
from jurat.files.records import layout_of, record_reader
from jurat.files.row import Row
from schemas import aliases, limits
from schemas.errors import BadInput
from schemas.gate import Explanation
from schemas.names import folded, plain

log = logging.getLogger(__name__)

_ALIASES = {"id": ("item_id", "explanation_id"), "generator": ("model",), "item_added_at": ("added_at",)}
FIELDS = layout_of(Explanation, None, **_ALIASES, text=aliases.ALIASES["text"], context=("facts",)).fields
"""The other aliases are left to `Explanation`, which chooses among them by what each row holds."""
_VERDICTS = ("pass", "fail", "passed", "failed", "accept", "reject")


def read_explanations(
    path: str | Path, columns: Mapping[str, str] | None = None
) -> Iterator[tuple[str, str | None, Explanation | BadInput]]:
    """For each row: where it is, its id if it has one, and its explanation or its error."""
    rows = list(read_rows(path, layout := Layout(FIELDS, ("id", "text"), columns), faulty=True))
    read = ExplanationReader(rows, layout)
    for row in rows:
        named = row.fields.get("id")
        try:
            yield row.where, (explanation := read(row)).id, explanation
        except BadInput as error:
            yield row.where, (str(named)[: limits.NAME_CHARS] if type(named) in (str, int) else None), error


class ExplanationReader:
    """Decides once for the whole file where each other column goes, says so, and then makes each row's explanation."""

    def __init__(self, rows: Sequence[Row], layout: Layout, withhold: Collection[str] = ()) -> None:
        """The columns in `withhold`, such as raters', never join the context. A table with no ids gets `line-N`."""
        self._read, self._layout = record_reader(Explanation), layout
        own = {*FIELDS, "attempt", "input_id"} & layout.fields.keys()
        headers = dict.fromkeys(name for row in rows for name in row.fields if name not in own)
        self._parts = [header for header in headers if aliases.PART_OF.fullmatch(header)]
        named = set(map(plain, withhold))
        others = [header for header in headers if header not in self._parts and plain(header) not in named]
        self._unknown = {header for header in others if not holds_answers(header)}
        self._prompts, self._contexts = (_names_of(field, others) for field in ("prompt", "context"))
        self._context_keys: dict[str, str] = {}
        if rows and rows[0].separator:
            if not _names_of("context", rows[0].columns) and (facts := self._facts(rows, others)):
                self._context_keys = {header: SHOWN.sub("", header) for header in facts}
                log.warning("%s: %s: read as the context", rows[0].file, quoted(facts))
        elif all(_names_of("context", row.fields) for row in rows):
            return
        used = {*self._context_keys, *self._prompts, *self._contexts}
        if unused := [header for header in others if header not in used]:
            log.warning("%s: %s: not shown to the judge; head facts context.NAME", rows[0].file, quoted(unused))

    def _facts(self, rows: Sequence[Row], others: list[str]) -> list[str]:
        """People's answers often sit beside the texts, and a judge that read them would only seem good."""
        marks = [header for header in (*others, *self._parts) if _mostly_verdicts(rows, header)]
        whys = {why_column(self._layout.read_from.get(header, header), others) for header in marks}
        others = [header for header in others if SHOWN.match(header)] or others
        others = [header for header in others if header in self._unknown and header not in whys]
        if unsure := [header for header in others if header in marks or holds_answers(header) is None]:
            raise BadInput(
                f"{rows[0].file}: {quoted(unsure)} may hold people's answers, which the judge must not see. For each, "
                "add --column metadata.NAME=HEADER to hide it, or --column context.NAME=HEADER if it holds facts"
            )
        return others

    def __call__(self, row: Row) -> Explanation:
        if row.fault:
            raise row.error(row.fault)
        fields = {name: value for name, value in row.fields.items() if name in FIELDS}
        if row.separator:
            fields.setdefault("id", "" if "id" in row.columns else f"line-{row.line}")
            fields |= self._other_cells(row)
        else:
            fields |= {name: value for name, value in row.fields.items() if name in self._unknown}
            fields |= {name: row.fields[name] for name in self._parts if name in row.fields}
        row.read(aliases.refuse_turns, self._layout.read_from.get("text", "text"), fields.get("text"))
        return self._read(replace(row, fields=fields))

    def _other_cells(self, row: Row) -> dict[str, Any]:
        """A table's other cells, as a record on the topic would have them."""
        given = row.fields
        fields = {header: _value(row, header) for header in self._parts if header in given}
        fields |= {bare(header): given[header] for header in self._prompts if header in given}
        for header in filter(given.__contains__, self._contexts):
            # Beside a context it is not read, so it need not be valid JSON.
            unread = "context" in given and not aliases.is_empty(_value(row, "context"))
            fields[bare(header)] = given[header] if unread else _value(row, header)
        if "context" not in given:
            keys = self._context_keys
            fields["context"] = {keys[header]: _value(row, header) for header in given if header in keys} or None
        return fields


def _names_of(field: str, headers: Collection[str]) -> list[str]:
    return [header for header in headers if not ANSWERED.match(header) and aliases.field_of(bare(header)) == field]


def _mostly_verdicts(rows: Sequence[Row], header: str) -> bool:
    words = [word for row in rows if (word := folded(row.fields.get(header, "")[:16])) not in cells.NOTHING]
    return 2 * sum(word in _VERDICTS for word in words) > len(words)


def _value(row: Row, header: str) -> Any:
    return row.read(cells.json_or_text, row.fields[header], about=header)
