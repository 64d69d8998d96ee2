"""What labelling tools and crowd platforms add to a file: answers nested in a task, and work that does not count."""

import logging
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

from jurat.files.headers import WHY
from jurat.files.layout import Layout
from jurat.files.row import Block, located
from schemas.names import plain

log = logging.getLogger(__name__)

CROWD_RATERS = ("worker_id", "assignment_worker_id", "participant_id", "prolific_pid")
WORK_FIELDS = {"work_status": ("assignment_status", "submission_status", "response_status"), "was_cancelled": ()}
_NOT_ACCEPTED = {"rejected", "returned", "timedout", "screenedout", "skipped", "expired", "discarded", "cancelled"}


def accepted_work(blocks: Iterable[Block], layout: Layout) -> Iterator[Block]:
    left_out = 0
    for block in blocks:
        bare = next((name for name in block.names if plain(name) == "status"), None)
        status = "work_status" if "work_status" in block.names else bare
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


def flattened(file: str, lines: list[int], tasks: list[Any], layout: Layout) -> tuple[list[int], list[Any]]:
    """Label Studio's tasks and Argilla's records as flat rows: one for each answer, if the layout has raters."""
    flat = Block(file)
    for line, task in zip(lines, tasks, strict=True):
        item, answers = task, iter([dict[str, Any]()])
        if is_task(task):
            has_id = not {"id", "itemid", "explanationid"}.isdisjoint(map(plain, task["data"]))
            item, answers = ({} if has_id else {"id": task.get("id")}) | task["data"], _label_studio(task)
        elif any(name.endswith(".responses.users") for name in task):
            item = {name: cell for name, cell in task.items() if ".responses" not in name and ".suggestion" not in name}
            answers = _argilla(task)
        try:
            for answer in answers if "rater" in layout.fields else [{}]:
                flat.add(line, item | answer)
        except (AttributeError, KeyError, TypeError):
            raise located(file, line, "the answers are not as Label Studio or Argilla exports them") from None
    return flat.lines, flat.values


def _label_studio(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for annotation in task["annotations"]:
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


def _argilla(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for criterion in [name.removesuffix(".responses") for name in record if name.endswith(".responses")]:
        lists = [record.get(f"{criterion}.responses{part}") or () for part in ("", ".users", ".status")]
        for label, rater, status in zip_longest(*lists) if plain(criterion) not in WHY else ():
            status = "discarded" if status == "draft" else status
            yield {"criterion": criterion, "rater": rater, "label": label, "work_status": status}
