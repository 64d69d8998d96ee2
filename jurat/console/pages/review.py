"""Labelling. These templates are given a draft's text and context and the rater's own answers, and nothing else."""

import asyncio
import hashlib
from collections.abc import Mapping
from typing import NamedTuple

from aiohttp import web

from jurat.console.forms import form_of, number
from jurat.console.guard import PERSON, open_to
from jurat.console.rendering import Paging, page, see
from jurat.console.services import CONFIRM_SECONDS, services_of
from schemas.assignments import Flag, Skip
from schemas.labels import Item, Label
from schemas.limits import too_long
from schemas.record import Mark
from schemas.rubrics import Rubric
from workers.review.review_queue import ReviewQueue
from workers.review.tasks import Task, facts_for_raters, fault_in
from workers.views.assignments import Note

_ANSWERS_ON_A_PAGE = 50

routes = web.RouteTableDef()


class Question(NamedTuple):
    name: str
    criterion: Rubric
    mark: Mark | None
    rationale: str

    @property
    def fault(self) -> str | None:
        return fault_in(self.criterion, self.mark, self.rationale)


@routes.get("/review")
@open_to("rater")
async def get_next(request: web.Request) -> web.Response:
    queue, rater = await services_of(request).queue.refresh(), request[PERSON].name
    for task in queue.open_to(rater) if services_of(request).criteria else ():
        if item := queue.item(task):
            queue.hold(task, rater)
            return await _show(request, queue, task, item, await _questions(request, {}))
    answered = queue.answered(rater)
    return await page(request, "review_done", answered=len(answered), previous=answered[0].key if answered else None)


@routes.get("/review/answers")
@open_to("rater")
async def get_answers(request: web.Request) -> web.Response:
    queue, rater = await services_of(request).queue.refresh(), request[PERSON].name
    answered, start = queue.answered(rater), number(request.query, "start") or 0
    rows = [
        (task.key, item.text, {name: label.label for name, label in queue.own_labels(task, rater).items()})
        for task in answered[start : start + _ANSWERS_ON_A_PAGE]
        if (item := queue.item(task))
    ]
    paging, criteria = Paging(start, _ANSWERS_ON_A_PAGE, len(answered)), services_of(request).criteria
    return await page(request, "answers", rows=rows, paging=paging, criteria=criteria)


@routes.get("/review/{task}")
@open_to("rater")
async def get_task(request: web.Request) -> web.Response:
    queue, task, item = await _task_of(request)
    own = queue.own_labels(task, request[PERSON].name)
    given = {f"label.{name}": str(label.label) for name, label in own.items()}
    given |= {f"rationale.{name}": label.rationale or "" for name, label in own.items()}
    return await _show(request, queue, task, item, await _questions(request, given))


@routes.post("/review/{task}")
@open_to("rater")
async def post_task(request: web.Request) -> web.Response:
    """An answer is taken even after its assignment has expired, so that nobody's work is thrown away."""
    (queue, task, item), form, rater = await _task_of(request), await form_of(request), request[PERSON].name
    questions, note, skipping = await _questions(request, form), form.get("note", ""), "skip" in form
    faults = {} if skipping else {each.name: fault for each in questions if (fault := each.fault)}
    if faults or too_long(note):
        problem = f"Not saved: the note {too_long(note)}." if too_long(note) else "Not saved yet: see below."
        return await _show(request, queue, task, item, questions, 400, problem, faults, note)

    labels: list[Label] = [
        task.label(
            each.name,
            rater,
            each.mark,
            each.rationale,
            number(form, f"version.{each.name}") or each.criterion.guideline_version,
        )
        for each in questions
        if each.mark is not None and not skipping
    ]
    notes: list[Note] = [Skip(task=task.key, rater=rater)] if skipping else []
    if note:
        id = hashlib.blake2b(f"{task.key}\0{rater}\0{note}".encode(), digest_size=6).hexdigest()
        draft = {"item_id": item.item_id, "attempt": item.attempt, "fingerprint": item.fingerprint}
        notes.append(Flag.model_validate(draft | {"id": id, "rater": rater, "note": note}))
    try:
        await asyncio.wait_for(queue.record(labels, notes), CONFIRM_SECONDS)
    except TimeoutError:
        problem = "Not saved: the server cannot reach its store just now. Your answers are still here, so try again."
        return await _show(request, queue, task, item, questions, 503, problem, {}, note)
    return see("/review")


async def _task_of(request: web.Request) -> tuple[ReviewQueue, Task, Item]:
    queue = await services_of(request).queue.refresh()
    if (task := queue.task(request.match_info["task"])) and (item := queue.item(task)):
        return queue, task, item
    raise web.HTTPNotFound(text="this text is no longer up for review")


async def _questions(request: web.Request, given: Mapping[str, str]) -> list[Question]:
    """Each criterion, with the answer that a form's fields give."""
    services = services_of(request)
    return [
        Question(
            name,
            criterion,
            next((mark for mark in criterion.labels if str(mark) == given.get(f"label.{name}")), None),
            given.get(f"rationale.{name}", ""),
        )
        for name, criterion in services.criteria.items()
    ]


async def _show(
    request: web.Request,
    queue: ReviewQueue,
    task: Task,
    item: Item,
    questions: list[Question],
    status: int = 200,
    problem: str | None = None,
    faults: Mapping[str, str] | None = None,
    note: str = "",
) -> web.Response:
    rater = request[PERSON].name
    answered = [each.key for each in queue.answered(rater)]
    earlier = answered[answered.index(task.key) + 1 :] if task.key in answered else answered
    return await page(
        request,
        "review",
        status=status,
        task=task.key,
        text=item.text,
        context=facts_for_raters(item, services_of(request).criteria),
        questions=questions,
        correcting=task.is_answered_by(rater),
        previous=earlier[0] if earlier else None,
        answered=len(answered),
        left=len(queue.open_to(rater)),
        problem=problem,
        faults=faults or {},
        note=note,
    )
