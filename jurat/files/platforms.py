"""What labelling tools and crowd platforms add to a file: answers nested in a task, and work that does not count."""

import logging
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

from jurat.files.layout import Layout
from jurat.files.row import Block
from schemas.names import plain

log = logging.getLogger(__name__)

CROWD_RATERS = ("worker_id", "assignment_worker_id", "participant_id", "prolific_pid")
WORK_FIELDS = {"work_status": ("assignment_status", "submission_status", "response_status"), "was_cancelled": ()}
_NOT_ACCEPTED = {"rejected", "returned", "timedout", "screenedout", "skipped", "expired", "discarded", "cancelled"}


def accepted_work(blocks: Iterable[Block], layout: Layout) -> Iterator[Block]:
    left_out = 0
    for block in blocks:
        status = "work_status" if "work_status" in block.names else None
        if bare := next((name for name in block.names if not status and plain(name) == "status"), None):
            status = bare
        # Prolific's column is just `Status`. In any other file, that may as well be the status of the text.
        unsure = bare and "participantid" not in map(plain, [*block.names, *layout.read_from.values()])
        for name, words in ((status, _NOT_ACCEPTED), ("was_cancelled", {"true", "1"})):
            if name and name in block.names:
                kept = [plain(str(cell)[:64]) not in words for cell in block.column(name)]
                if unsure and name == bare and not all(kept):
                    raise block.row(kept.index(False)).error(
                        f"{bare!r} may say that this row does not count. To leave such rows out, add --column "
                        f"work_status={bare}; if it is about the text, add --column metadata.status={bare}"
                    )
                left_out += kept.count(False)
                block.keep(kept)
        yield block
    if left_out:
        log.warning("%s: rows that are marked as rejected or cancelled are left out: %d", block.file, left_out)


def is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and "annotations" in record and "text" not in record


def flattened(task: dict[str, Any], layout: Layout) -> list[dict[str, Any]]:
    """A Label Studio task or an Argilla record as flat rows: one for each answer, if the layout is that of labels."""
    if is_task(task):
        data = task["data"]
        has_id = not {"id", "itemid", "explanationid"}.isdisjoint(map(plain, data))
        item, answers = data if has_id else {"id": task.get("id"), **data}, _label_studio(task["annotations"])
    elif questions := [name.removesuffix(".users") for name in task if name.endswith(".responses.users")]:
        item = {name: value for name, value in task.items() if ".responses" not in name and ".suggestion" not in name}
        answers = _argilla(task, questions)
    else:
        return [task]
    return [item | answer for answer in answers] if "rater" in layout.fields else [item]


def _label_studio(annotations: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for annotation in annotations:
        if annotation.get("was_cancelled"):
            yield {"label": None, "work_status": "cancelled"}
            continue
        who = annotation.get("completed_by")
        rater = who.get("email") or who.get("id") if isinstance(who, dict) else who
        results = [(one.get("type"), one.get("from_name"), one.get("value")) for one in annotation["result"]]
        why = "\n".join(line for kind, _, value in results if kind == "textarea" for line in value["text"])
        for kind, criterion, value in results:
            if kind in ("choices", "rating", "number"):
                label = ", ".join(value[kind]) if kind == "choices" else value[kind]
                yield {"criterion": criterion, "rater": rater, "label": label, "rationale": why or None}


def _argilla(record: dict[str, Any], questions: list[str]) -> Iterator[dict[str, Any]]:
    for question in questions:
        criterion = question.removesuffix(".responses")
        for label, rater, status in zip_longest(
            *(record.get(question + part) or () for part in ("", ".users", ".status"))
        ):
            status = "discarded" if status == "draft" else status
            yield {"criterion": criterion, "rater": rater, "label": label, "work_status": status}
