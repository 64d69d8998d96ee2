"""The gate of the live rubric versions. While this process cannot honour them, drafts wait."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from schemas.errors import BadInput
from schemas.gate import Critique, Decision, Draft
from workers.gate.gate import Gate
from workers.gate.spending import Spending
from workers.model.admission import Admission
from workers.model.models import Models
from workers.rubrics.rubric_store import RubricStore

log = logging.getLogger(__name__)


class LiveGate(Admission):
    """It takes drafts in as fast as the live versions' models have room."""

    def __init__(self, store: RubricStore, max_revisions: int, models: Models, spending: Spending) -> None:
        super().__init__(lambda: self._gate.models if self._gate else ())
        self._store, self._max_revisions, self._all_models = store, max_revisions, models
        self._spending = spending
        self._gate: Gate | None = None
        self._obstacle: str | None = None
        self._open = asyncio.Event()
        self._reviewing: set[asyncio.Task[Any]] = set()
        self._interrupted: set[asyncio.Task[Any]] = set()
        self._switch()

    async def follow(self, fill_in: Callable[[], Awaitable[None]]) -> None:
        """Run until cancelled. `fill_in` names the model of a criterion that another role has added."""
        while True:
            seen = self._store.follower.applied
            if self._obstacle:
                await fill_in()
            if seen == self._store.follower.applied:
                await self._store.follower.changed()
            self._switch()

    def _switch(self) -> None:
        history, before = self._store.history, self._gate
        if (
            before
            and (before.rubrics, before.rules) == (history.live, history.product_rules)
            and not history.unreadable
        ):
            return
        try:
            if history.unreadable:
                raise BadInput(history.unreadable)
            self._gate, self._obstacle = (
                Gate(history.live, history.product_rules, self._max_revisions, self._all_models, self._spending),
                None,
            )
            self._open.set()
        except BadInput as error:
            if str(error) != self._obstacle:
                log.warning("the judge is paused: %s", error)
            self._gate, self._obstacle = None, str(error)
            self._open.clear()
        # What is being judged starts again, because its old model may never answer. Finished calls are in the cache.
        for task in self._reviewing:
            task.cancel()
        self._interrupted |= self._reviewing
        self._reviewing = set()

    def paused(self) -> str | None:
        return self._obstacle or super().paused() or (self._gate.paused if self._gate else None)

    async def review(self, draft: Draft) -> Decision | Critique:
        task = asyncio.current_task()
        assert task
        while True:
            while not self._gate:
                await self._open.wait()
            self._reviewing.add(task)
            try:
                return await self._gate.review(draft)
            except asyncio.CancelledError:
                if task not in self._interrupted or task.uncancel():
                    raise
            finally:
                self._reviewing.discard(task)
                self._interrupted.discard(task)
