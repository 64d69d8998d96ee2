"""Sending as one request the questions about one input that are asked in the same turn of the event loop."""

import asyncio

from schemas.errors import ModelError
from schemas.settings.models import ModelSettings
from workers.model import metrics
from workers.model.decisions import MOST_QUESTIONS, DecisionsRequest, Question
from workers.model.endpoint import Endpoint
from workers.model.faults import Fault, Kind
from workers.model.retries import Retries
from workers.model.usage import Usage

_Key = tuple[Endpoint, bytes, str, bool]


class _Batch:
    """Its task starts after those that are ready to run, so each of them can still add a question."""

    def __init__(self, key: _Key, settings: ModelSettings) -> None:
        self.questions: list[Question] = []
        self.meters: list[Usage] = []
        self.waiting = 0
        self.task = asyncio.create_task(self._send(key, settings))

    async def _send(self, key: _Key, settings: ModelSettings) -> dict[Question, dict[str, float] | ModelError]:
        self.close(key)
        endpoint, _, text, background = key
        request, spent = DecisionsRequest(text, tuple(dict.fromkeys(self.questions))), Usage()
        retries = Retries(endpoint, settings, request, spent, background)
        try:
            _, answers = await retries.answer()
        finally:
            for meter, share in zip(self.meters, spent.split(len(self.meters)), strict=True):
                meter.add(share)
        if refusals := answers.count(None):
            metrics.MODEL_ERRORS.labels(endpoint.name, Kind.REJECTED).inc(refusals)
        return {
            question: answer or retries.error(Fault(Kind.REJECTED, "it declined to answer the question"))
            for question, answer in zip(request.questions, answers, strict=True)
        }

    def close(self, key: _Key) -> None:
        if _open.get(key) is self:
            del _open[key]


_open: dict[_Key, _Batch] = {}
"""The batches that still take questions. None stays for longer than one turn of the loop."""


async def ask_merged(key: _Key, settings: ModelSettings, question: Question, meter: Usage) -> dict[str, float]:
    """`key` is what merged questions share: endpoint, parameters, input, and whether they are in the background."""
    if (batch := _open.get(key)) is None or len(batch.questions) == MOST_QUESTIONS:
        batch = _open[key] = _Batch(key, settings)
    batch.questions.append(question)
    batch.meters.append(meter)
    batch.waiting += 1
    try:
        answer = (await asyncio.shield(batch.task))[question]
    finally:
        batch.waiting -= 1
        if not batch.waiting:
            batch.close(key)
            batch.task.cancel()
    if isinstance(answer, ModelError):
        raise answer
    return answer
