"""A round as a blind spreadsheet for an outside team, and the labels that come back in it."""

import asyncio
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from jurat.files import Layout, Row, cells, read_rows
from jurat.files.marks import Vocabulary, read_mark
from jurat.files.source import name_of
from schemas.errors import BadInput
from schemas.labels import Label
from schemas.rubrics import Rubric
from schemas.settings.gate import Criterion
from workers.review.imports import Imported, import_labels
from workers.review.live_scorecard import LiveScorecard
from workers.review.review_queue import ReviewQueue
from workers.review.tasks import KEY, facts_for_raters, fault_in

HEADER = (
    "task",
    "text",
    "context",
    "criterion",
    "guideline",
    "answers",
    "label",
    "rationale",
    "rater",
    "guideline_version",
)

_ALIASES = {"rater": ("annotator", "reviewer", "name"), "rationale": ("reason", "comment", "why")}
_PROBLEMS_NAMED = 10


async def sheet_rows(queue: ReviewQueue, round_id: str, criteria: Mapping[str, Rubric]) -> list[dict[str, Any]]:
    """A row for each draft and criterion, holding no more than a rater sees in the console."""
    questions = [
        {
            "criterion": name,
            "guideline": criterion.guideline,
            "guideline_version": criterion.guideline_version,
            "answers": _answers(criterion),
        }
        for name, criterion in criteria.items()
    ]
    rows = []
    for task in queue.tasks(round_id):
        if item := queue.item(task):
            draft = {
                "task": task.key,
                "text": item.text,
                "context": "\n".join(_lines(facts_for_raters(item, criteria))),
            }
            rows += [draft | question for question in questions]
        await asyncio.sleep(0)
    return rows


def _answers(criterion: Criterion) -> str:
    if not criterion.scale:
        return "pass, or fail with a rationale"
    return "{} to {}, with a rationale below {}".format(*criterion.scale, criterion.pass_mark)


def _lines(value: Any, path: str = "") -> Iterator[str]:
    """JSON as lines of `where: what`, which read well in a cell."""
    nested = isinstance(value, list) and any(isinstance(each, dict | list) for each in value)
    if isinstance(value, dict) or nested:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _lines(inner, f"{path} › {key}" if path else str(key))
    elif value is not None:
        shown = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        yield f"{path}: {shown}" if path else shown


class Sheet(NamedTuple):
    labels: list[Label]
    erased: int
    """How many more rows were filled in for drafts that have been erased since."""

    async def publish(self, live: LiveScorecard) -> Imported:
        imported = await import_labels(live, self.labels)
        imported.counts["erased"] += self.erased
        return imported


def read_sheet(
    path: str | Path,
    queue: ReviewQueue,
    criteria: Mapping[str, Criterion],
    rater: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Sheet:
    """The labels of the rows that were filled in, or BadInput if any is wrong. `rater` is for rows that name none."""
    layout = Layout({name: _ALIASES.get(name, ()) for name in HEADER}, ("task", "criterion", "label"), columns)
    vocabulary, problems = Vocabulary(criteria), []
    found: dict[tuple[object, ...], tuple[Row, Label]] = {}
    rows = list(read_rows(path, layout))
    gone, erased = _erased_tasks({_cell(row, "task").lower() for row in rows}, queue), 0
    for row in rows:
        if _cell(row, "task").lower() in gone:
            erased += bool(_cell(row, "label"))
            continue
        try:
            if label := _label(row, queue, criteria, rater, vocabulary):
                key = (label.item_id, label.fingerprint, label.attempt, label.criterion, label.rater)
                first, earlier = found.setdefault(key, (row, label))
                if earlier.label != label.label:
                    raise BadInput(f"{label.rater} answered this differently on line {first.line}")
        except BadInput as error:
            problems.append(str(row.error(error)))
    if problems:
        more = [f"and {len(problems) - _PROBLEMS_NAMED:,} more"] * (len(problems) > _PROBLEMS_NAMED)
        raise BadInput("\n".join([*problems[:_PROBLEMS_NAMED], *more, "Nothing was imported."]))
    if not (found or erased):
        raise BadInput(f"{name_of(path)}: the label column is empty")
    return Sheet([label for _, label in found.values()], erased)


def _erased_tasks(keys: set[str], queue: ReviewQueue) -> set[str]:
    """An erasure leaves no record of a task, so these are the well-formed keys that no round has.

    A key that shares half of a task's was mistyped, and a sheet with no known task is another installation's.
    """
    known = {task.key for round_id in list(queue.rounds) for task in queue.tasks(round_id)}
    if not queue.has_erasures or keys.isdisjoint(known):
        return set()
    halves = {half for key in known for half in (key[:9], key[9:])}
    return {key for key in keys if KEY.fullmatch(key) and halves.isdisjoint((key[:9], key[9:]))}


def _cell(row: Row, name: str) -> str:
    return "" if row.fields.get(name) is None else str(row.fields[name]).strip()


def _label(
    row: Row,
    queue: ReviewQueue,
    criteria: Mapping[str, Criterion],
    rater: str | None,
    vocabulary: Vocabulary,
) -> Label | None:
    cell = partial(_cell, row)
    mark, rationale = read_mark(cell("label")), cell("rationale")
    if mark is None:
        if rationale:
            raise BadInput("there is a rationale but no label")
        return None
    if not (name := vocabulary.name("rater", cell("rater") or rater)):
        raise BadInput("no rater is named; fill in the rater column, or give one name for the whole sheet")
    if not (task := queue.task(cell("task").lower())):
        raise BadInput(f"the task {cells.shown(cell('task'))} is in no round; it was changed, or its item was erased")
    if (criterion := vocabulary.name("criterion", cell("criterion"))) not in criteria:
        raise BadInput(f"the criterion {cells.shown(criterion)} is not one of {', '.join(criteria)}")
    if fault := fault_in(criteria[criterion], mark, rationale):
        raise BadInput(f"{criterion} {fault}")
    version = cells.whole_number(cell("guideline_version")) if cell("guideline_version") else None
    return task.label(criterion, name, mark, rationale, version)
