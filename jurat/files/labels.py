"""Files of labels and of verdicts: a row for each mark, or a column for each rater, judge or criterion."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from pydantic import ValidationError

from jurat.files import Layout, Row, cells, read_rows, record_reader
from jurat.files.explanations import FIELDS, ExplanationReader
from jurat.files.headers import ANSWERED, WHY, Side, hints_at, side_of, why_column
from jurat.files.layout import bare, quoted
from jurat.files.marks import Vocabulary, read_mark
from jurat.files.platforms import CROWD_RATERS, WORK_FIELDS
from jurat.files.source import name_of
from schemas.errors import BadInput
from schemas.gate import Verdict
from schemas.labels import Item, Label
from schemas.marks import WORDS
from schemas.names import folded, plain

log = logging.getLogger(__name__)

R = TypeVar("R", bound=Label | Verdict)
Columns = Mapping[str, str]

DEFAULT_CRITERION = "overall"

MARK_ALIASES = {
    "item_id": ("id", "item", "explanation_id"),
    "criterion": ("criteria", "dimension", "aspect"),
    "rater": ("annotator", "reviewer", "labeler", "labeller", "rater_id", "annotator_id", "worker", *CROWD_RATERS),
    "judge": ("judge_model", "judge_name", "model", "evaluator"),
    "label": ("verdict", "rating", "score", "judgment", "judgement", "grade"),
    "rationale": ("reason", "comment", "comments", "why"),
    "reason": ("rationale", "reasoning", "why"),
    "text": FIELDS["text"],
    **WORK_FIELDS,
}
_ANSWER_FIELDS = ("criterion", "rater", "label", "rationale", *WORK_FIELDS)
_A_VERDICT = re.compile(r"(judge|llm|model|predicted)(label|verdict)|verdict|judge?ment|prediction")
_A_SUMMARY = re.compile(r"(grand)?totals?|sum|mean|average|median")


@dataclass
class MarkFile(Generic[R]):
    """Iterate to read it. `mark_columns` then names the columns that held the answers, and who gave them and why."""

    kind: type[R]
    path: str | Path
    columns: Columns | None = None
    _: KW_ONLY
    also: Columns = field(default_factory=dict)  # Columns that this file may have.
    criterion: str | None = None  # The user's choice, for rows that name none.
    otherwise: str | None = None  # Failing that, the criterion of a sheet with no such column.
    unnamed: str | None = None  # The rater or judge of a sheet with no such column.
    wide: Sequence[str] = ()  # The columns of marks, if they are not to be found.
    taken: Collection[str] = ()  # These hold people's labels, and so no verdicts.
    vocabulary: Vocabulary = field(default_factory=Vocabulary)

    def __post_init__(self) -> None:
        self._of_people = issubclass(self.kind, Label)
        self._who, self._why = ("rater", "rationale") if self._of_people else ("judge", "reason")
        self._guesses = {"criterion": self.otherwise or DEFAULT_CRITERION, self._who: self.unnamed or f"{self._who}-1"}
        self._read_carefully = record_reader(self.kind)
        names = (*self.kind.model_fields, "text", *(WORK_FIELDS if self._of_people else ()))
        fields = {name: [self.also[name]] if name in self.also else MARK_ALIASES.get(name, ()) for name in names}
        self._layout, self.guessed_criterion = Layout(fields, (), self.columns), False
        self.mark_columns: list[str] = []

    def __iter__(self) -> Iterator[R]:
        rows = read_rows(self.path, self._layout)
        if (first := next(rows, None)) is None:
            return
        header, rows = list(first.columns or first.fields), chain([first], rows)
        is_wide = bool(self.wide) or ("label" not in header and not (self._who in header and "criterion" in header))
        given = {"criterion": self.criterion} if self.criterion else {}
        if first.separator or is_wide:
            needed = [] if is_wide and "text" in header else ["item_id"] if is_wide else ["item_id", "label"]
            if missing := [name for name in needed if name not in header]:
                raise self._no_column(missing[0], header)
            given = {name: value for name, value in self._guesses.items() if name not in header} | given
        self.guessed_criterion = not (self.criterion or "criterion" in header or (is_wide and self._who in header))
        self._exported = "fingerprint" in header
        found = self._layout.read_from
        # Taken for the judge's, people's labels would make it seem perfect.
        named = [found.get(name, name) for name in header]
        doubtful = found.get("label") in self.taken or any(_A_VERDICT.fullmatch(plain(name)) for name in header)
        if doubtful and not self._of_people and not is_wide and "label" not in self._layout.columns:
            raise self._ask(f"the column {found.get('label')!r} may hold people's labels", named)
        self.mark_columns = [found[name] for name in _ANSWER_FIELDS if name in found]
        self.mark_columns += [name for name in header if plain(name) in WHY]
        absent = [name for name in (self._who, "criterion") if name in given and name not in header]
        seen: set[tuple[Any, ...]] = set()
        unmarked = 0
        for row in self._split(list(rows), header) if is_wide else rows:
            if (record := self._record(row, given)) is None:
                unmarked += not is_wide
                continue
            if absent and not is_wide:
                # With a column missing, a second row is more likely another rater's or criterion's than a correction.
                key = (record.item_id, record.attempt, record.criterion, getattr(record, self._who))
                if key in seen and not (absent == ["criterion"] and self.criterion):
                    raise row.error(f"{record.item_id!r} is here twice, and there is no column {' or '.join(absent)}")
                seen.add(key)
            yield record
        if unmarked:
            log.warning("%s: rows with an empty label are left out: %d", name_of(self.path), unmarked)

    def _record(self, row: Row, given: dict[str, str]) -> R | None:
        """None for a row that was left unmarked."""
        fields: dict[str, Any] = given | row.fields
        if ("label" in fields or row.separator) and fields.get("label") not in ("pass", "fail"):
            fields["label"] = row.read(read_mark, fields.get("label"), about="label")
            if fields["label"] is None:
                return None
        if row.separator and "item_id" in fields:
            fields["item_id"] = fields["item_id"].strip()
        try:
            if row.separator and "context" in fields:
                fields["context"] = cells.json_or_text(fields["context"])
            for name in ("criterion", self._who, "round", "generator"):
                if name in fields:
                    fields[name] = self.vocabulary.name(name, fields[name])
            if "label" in fields and "criterion" in fields:
                self.vocabulary.check(str(fields["criterion"]), fields["label"], exported=self._exported)
        except BadInput as error:
            raise row.error(error) from None
        try:
            return cast(R, self.kind.__pydantic_validator__.validate_python(fields))
        except ValidationError:
            # Only rows with a number to decipher, or a fault to name, take the slow way.
            return self._read_carefully(replace(row, fields=fields))

    def _split(self, rows: list[Row], header: list[str]) -> Iterator[Row]:
        """A row for each cell of marks. Its header is the rater, or the criterion if a column holds the rater."""
        heading = "criterion" if self._who in header else self._who
        values: defaultdict[str, list[str]] = defaultdict(list, {name: [] for name in header})
        for row in rows:
            for name, cell in row.fields.items():
                if (word := folded(str(cell))) not in cells.NOTHING:
                    values[name].append(word)
        marked = self._chosen(values) if self.wide else self._found(values, has_texts="text" in header)
        if not marked:
            raise BadInput(f"{self._no_column('label', header)}. Nor does any column hold marks, such as pass or 3")
        log.info("%s: each of %s is read as a %s", name_of(self.path), quoted(marked), heading)
        whys = {name: why_column(name, values) or (self._why if len(marked) == 1 else "") for name in marked}
        self.mark_columns += [*marked, *filter(None, whys.values())]
        if _A_SUMMARY.fullmatch(plain(last := str(rows[-1].fields.get("item_id")))):
            raise rows[-1].error(f"{last!r} seems to sum up the rows above it; remove it, or give the item another id")
        for row in rows:
            shared = {
                name: row.fields[name] for name in self.kind.model_fields if name in row.fields and name not in marked
            }
            if "item_id" not in header:
                shared["item_id"] = f"line-{row.line}"
            for name in marked:
                own = {heading: bare(name), "label": row.fields.get(name), self._why: row.fields.get(whys[name])}
                yield Row(row.file, row.line, shared | own, row.separator)

    def _chosen(self, headers: Collection[str]) -> list[str]:
        by_name = {plain(name): header for header in headers for name in (bare(header), header)}
        if unknown := [name for name in self.wide if plain(name) not in by_name]:
            raise self._ask(f"no column {quoted(unknown)}", list(headers))
        return [by_name[plain(name)] for name in self.wide]

    def _found(self, values: Mapping[str, list[str]], *, has_texts: bool) -> list[str]:
        """The columns that mostly hold marks, so that a slip of the finger in one is an error and not a lost rater."""
        own: Side = "person" if self._of_people else "judge"
        free = [name for name in values if ANSWERED.match(name)] or list(values)
        free = [name for name in free if values[name] and name not in self.taken]
        free = [name for name in free if name == "context" or name not in self._layout.fields]
        free = [name for name in free if side_of(name) in (own, None)]
        shares = {name: sum(word in WORDS for word in values[name]) / len(values[name]) for name in free}
        spelt_out = [name for name in free if shares[name] >= 0.2 and not {"pass", "fail"}.isdisjoint(values[name])]
        worded = [name for name in free if shares[name] >= 0.5 or name in spelt_out]
        numbered = [name for name in free if _is_scale(values[name])]
        named = [name for name in worded or numbered if side_of(name) == "person"]
        if has_texts and len(named) > 1 and spelt_out:
            worded = spelt_out = [name for name in worded if name in named or name in spelt_out]
        found = worded or numbered
        if mixed := [name for name in worded if shares[name] <= 0.5]:
            raise self._ask(f"{quoted(mixed)} holds some marks, and more that is not", found)
        other: Side = "judge" if own == "person" else "person"
        if unsure := [name for name in found if not side_of(name) and hints_at(name, other, "nobody")]:
            raise self._ask(f"{quoted(unsure)} may not be a {self._who}'s own marks", found)
        if has_texts and len(named) > 1 and not spelt_out and named != found:
            raise self._ask(f"{quoted([name for name in found if name not in named])} may hold facts", found)
        if (has_texts and spelt_out and spelt_out != worded) or (worded and numbered and not has_texts):
            raise self._ask("some columns hold another kind of answer", worded + ([] if has_texts else numbered))
        return found

    def _ask(self, doubt: str, headers: Sequence[str]) -> BadInput:
        option = "--raters A,B,C" if self._of_people else "--judgment-column label=HEADER"
        return BadInput(f"{name_of(self.path)}: {doubt}. Say which of {quoted(headers)} to read, with {option}")

    def _no_column(self, missing: str, header: Sequence[str]) -> BadInput:
        option = "--column" if self._of_people else "--judgment-column"
        return BadInput(f"{name_of(self.path)}: {self._layout.no_column(missing, header, option)}")


def _is_scale(words: list[str]) -> bool:
    points = [word for word in words if re.fullmatch(r"-?\d{1,2}([.,]0+)?|100", word)]
    counts_rows = len(words) > 10 and len(set(words)) == len(words)
    return 2 * len(points) >= len(words) and not counts_rows


def read_items(path: str | Path, columns: Columns | None = None, *, withhold: Collection[str] = ()) -> list[Item]:
    """The texts of a file of explanations. An id may repeat, as on a sheet with a row for each label, with one text."""
    rows = list(read_rows(path, layout := Layout(FIELDS, ["text"], columns)))
    items: dict[str, Item] = {}
    for row, one in zip(rows, map(ExplanationReader(rows, layout, withhold), rows), strict=True):
        facts = one.model_dump(include={"text", "context", "prompt", "generator", "item_added_at"})
        if items.setdefault(one.id, Item(item_id=one.id, **facts)).text != one.text:
            raise row.error(f"the id {one.id!r} was given to another text above")
    return list(items.values())
