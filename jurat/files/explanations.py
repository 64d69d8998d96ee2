"""Files of explanations, where a table's other columns are the context."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from jurat.files import cells
from jurat.files.layout import Layout, plain, quoted
from jurat.files.records import layout_of, record_reader
from jurat.files.row import Row
from jurat.files.rows import try_rows
from schemas import limits
from schemas.errors import BadInput
from schemas.gate import Explanation

log = logging.getLogger(__name__)

ALIASES = {
    "id": ("item_id", "explanation_id"),
    "text": ("explanation", "output", "response", "answer", "completion"),
    "context": ("facts",),
    "generator": ("model",),
    "item_added_at": ("added_at",),
}

# People's answers often sit beside the texts, and a judge that read them would only seem good.
_ANSWER_HEADER = re.compile(
    r"(human|gold|expected|true).*|(rater|annotator|reviewer).*|r\d+|.*(label|rationale|verdict)s?\d*"
    r"|criterion|reason|outcome|split|groundtruth|majority.*|consensus|(final)?(decision|answer)|final"
)
_PART_OF = re.compile(r"(context|metadata)\s*[.:]\s*(.+)", re.IGNORECASE)


def read_explanations(
    path: str | Path,
    columns: Mapping[str, str] | None = None,
    *,
    withhold: Collection[str] = (),
    numbered: bool = False,
) -> Iterator[tuple[str, str | None, Explanation | BadInput]]:
    """For each row: where it is, its id if it has one, and its explanation or its error.

    The columns in `withhold`, such as raters', never join the context. With `numbered`, a table needs no id column,
    and its rows are then named `line-N`.
    """
    layout = Layout(layout_of(Explanation, aliases=ALIASES).fields, ["text"] if numbered else ["id", "text"], columns)
    read = ExplanationReader(withhold)
    for row in try_rows(path, layout):
        if row.separator and not row.fault and "id" not in row.columns:
            row.fields["id"] = f"line-{row.line}"
        try:
            explanation = read(row)
        except BadInput as error:
            named = row.fields.get("id")
            yield row.where, (str(named)[: limits.NAME_CHARS] if type(named) in (str, int) else None), error
        else:
            yield row.where, explanation.id, explanation


class ExplanationReader:
    """Makes a row's explanation, with a table's other columns where they were meant. Says once what became of each."""

    def __init__(self, withhold: Collection[str] = ()) -> None:
        self._read = record_reader(Explanation)
        self._named = {plain(header) for header in withhold}
        self._withheld = set(self._named)
        self._told: set[str] = set()

    def __call__(self, row: Row) -> Explanation:
        explanation = self._read(row)
        others = explanation.model_extra
        if not others:
            return explanation
        if not row.separator:
            if explanation.context is None and not self._told:
                self._tell(row, list(others), "not shown to the judge, which reads only `context`")
            return explanation
        has_context = "context" in row.columns
        parts: dict[str, dict[str, Any]] = {"context": {}, "metadata": {}}
        unused = {}
        for header, cell in others.items():
            if part := _PART_OF.fullmatch(header):
                parts[part[1].lower()][part[2]] = _value(row, header, cell)
            elif has_context or self._is_answer(header, cell):
                unused[header] = cell
            else:
                parts["context"][header] = _value(row, header, cell)
        self._tell(row, [header for header in parts["context"] if header in others], "read as the context")
        # The caller named the withheld columns as answers, so there is nothing to say of them.
        unasked = [header for header in unused if plain(header) not in self._named]
        self._tell(row, unasked, "not shown to the judge; head a column of facts context.NAME")
        fields = {name: getattr(explanation, name) for name in Explanation.model_fields}
        for name, values in parts.items():
            if values:
                given = fields[name]
                fields[name] = (given if isinstance(given, dict) else {} if given is None else {name: given}) | values
        try:
            return Explanation.admit_fields(unused | fields)
        except BadInput as error:
            raise row.error(error) from None

    def _is_answer(self, header: str, cell: str) -> bool:
        name = plain(header)
        if cell.strip().lower() in ("pass", "fail", "accept", "reject"):
            self._withheld.add(name)
        return name in self._withheld or _ANSWER_HEADER.fullmatch(name) is not None

    def _tell(self, row: Row, headers: list[str], fate: str) -> None:
        if new := [header for header in headers if header not in self._told]:
            self._told.update(new)
            log.warning("%s: %s: %s", row.file, quoted(new), fate)


def _value(row: Row, header: str, cell: str) -> Any:
    try:
        return cells.json_or_text(cell)
    except BadInput as error:
        raise row.error(f"{header}: {error}") from None
