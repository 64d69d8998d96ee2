"""Reading and writing the rubric history."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from schemas import limits
from schemas.errors import BadInput, Unavailable
from schemas.rubrics import PRODUCT_RULES, Action, Evidence, JudgeModel, Origin, Rubric, RubricEvent
from schemas.savings import Savings
from schemas.topics import Topic
from workers.rubrics.history import RubricHistory
from workers.rubrics.lineage import Lineage, Version
from workers.rubrics.merge import changed_parts, edited
from workers.rubrics.text import rubric_text
from workers.stream.follower import Follower
from workers.stream.kafka import REQUEST_SECONDS, Kafka

_RUBRIC_BYTES = 256 * 1024


class RubricStore:
    """Each action returns once it is part of the history, or raises BadInput saying why it was refused."""

    def __init__(self, kafka: Kafka, follower: Follower[RubricHistory]) -> None:
        self._kafka, self.history, self.follower = kafka, follower.view, follower

    async def write(self, criterion: str, decide: Callable[[Lineage], RubricEvent | None]) -> RubricEvent | None:
        """Append the event that `decide` asks for. If another writer takes that step first, it is asked again."""
        await self.follower.catch_up()
        while (event := decide(lineage := self._lineage(criterion))) is not None:
            if self.history.unreadable:
                raise BadInput(self.history.unreadable)
            event = event.model_copy(update={"step": lineage.steps}).without(self.history.erased)
            lineage.check(event)
            self._keep_a_required_criterion(lineage, event)
            await self._kafka.publish(Topic.RUBRICS, event, key=criterion)
            await self._settled(event)
            if any(each.id == event.id for each in self._lineage(criterion).events):
                return event
        return None

    def _keep_a_required_criterion(self, lineage: Lineage, event: RubricEvent) -> None:
        if event.action in ("approved", "rolled_back") and event.criterion != PRODUCT_RULES:
            after = self.history.live | {event.criterion: lineage.version(event.version).rubric}
            if not any(each.required and not each.removed for each in after.values()):
                raise BadInput("that would leave no required criterion, so that every text would be served unjudged")

    def _lineage(self, criterion: str) -> Lineage:
        return self.history.lineages.get(criterion) or Lineage(criterion)

    async def _settled(self, event: RubricEvent) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(None if self._kafka.retry_forever else REQUEST_SECONDS):
                while self._lineage(event.criterion).steps <= event.step:
                    await self.follower.changed()
                return
        raise Unavailable("Kafka took the change but has not shown it yet; see `jurat rubric history`")

    async def propose(
        self,
        criterion: str,
        edit: Callable[[Rubric], Rubric],
        by: str,
        note: str = "",
        base: int | None = None,
        evidence: Evidence | None = None,
        savings: Savings | None = None,
    ) -> Version:
        """A person's edit of the live rubric becomes a candidate. With `base`, only if that version is still live."""
        proposed: list[Rubric] = []

        def decide(lineage: Lineage) -> RubricEvent | None:
            live = _expect_live(self.history.lineage(criterion), base).rubric
            proposed.append(rubric := edited(live, dict(edit(live))))
            if live.product_rules and changed_parts(live, rubric) not in ([], ["product rules"]):
                raise BadInput("the product rules are edited under [gate] in jurat.toml")
            if not rubric.guideline.strip():
                raise BadInput("the guideline is blank")
            if not limits.fits(rubric_text(rubric), _RUBRIC_BYTES):
                raise BadInput(f"the rubric is too large: over the size limit of {_RUBRIC_BYTES:,} bytes")
            if rubric.says_the_same(live):
                raise BadInput(f"that is what the live version of {criterion} says already")
            if rubric.screens != live.screens and lineage.screens_slipped(rubric):
                raise BadInput("those are the screens that the audit suspended; fit new ones with `jurat tune --cost`")
            if waiting(lineage, rubric):
                return None
            return proposal(lineage, rubric, live.version, "person", by, note, evidence=evidence, savings=savings)

        event = await self.write(criterion, decide)
        lineage = self.history.lineage(criterion)
        return waiting(lineage, proposed[-1]) or lineage.version(event.version if event else None)

    async def propose_guideline(
        self, criterion: str, guideline: str, by: str, note: str = "", base: int | None = None
    ) -> Version:
        """A new guideline, with the live rules and anchors."""
        words = guideline.replace("\r\n", "\n").strip()
        return await self.propose(criterion, lambda live: live.model_copy(update={"guideline": words}), by, note, base)

    async def approve(self, criterion: str, version: int, by: str, note: str = "") -> Version:
        return await self._act(criterion, "approved", lambda lineage: version, by, note)

    async def reject(self, criterion: str, version: int, by: str, note: str = "") -> Version:
        return await self._act(criterion, "rejected", lambda lineage: version, by, note)

    async def shadow(self, criterion: str, version: int, share: float, by: str) -> Version:
        """Have a candidate judge a share of live traffic. 0 stops it."""
        if not 0 <= share <= 1:
            raise BadInput("the share must be from 0 to 1, such as 0.1")
        return await self._act(criterion, "shadowed", lambda lineage: version, by, "", share=share)

    async def tested(self, criterion: str, version: int, evidence: Evidence, by: str) -> Version:
        return await self._act(criterion, "tested", lambda lineage: version, by, "", evidence=evidence)

    async def restart_on_new_judges(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run `work`, and start it again when a model leaves use, so that it never waits for one that was retired."""

        def in_use() -> list[JudgeModel | None]:
            return [
                each.judge for each in (*self.history.live.values(), *(v.rubric for v in self.history.candidates()))
            ]

        while True:
            async with asyncio.TaskGroup() as tasks:
                running, before = tasks.create_task(work()), in_use()
                while all(judge in in_use() for judge in before if judge and judge.name):
                    before = in_use()
                    await self.follower.changed()
                running.cancel()

    async def rollback(
        self, criterion: str, by: str, note: str = "", to: int | None = None, live: int | None = None
    ) -> Version:
        """Make an earlier version live again. Two people who roll back the same `live` version undo only that one."""
        await self.follower.catch_up()
        undone = live or self.history.lineage(criterion).live.number

        def target(lineage: Lineage) -> int:
            _expect_live(lineage, undone)
            return lineage.previous().number if to is None else to

        return await self._act(criterion, "rolled_back", target, by, note)

    async def _act(
        self, criterion: str, action: Action, version: Callable[[Lineage], int], by: str, note: str, **more: Any
    ) -> Version:
        def decide(lineage: Lineage) -> RubricEvent:
            base, number = self.history.lineage(criterion).live.number, version(lineage)
            # An approval says in full what goes live, which may be a candidate combined with later changes.
            rubric = lineage.version(number).rubric if action == "approved" else None
            return event_of(lineage, action, by, note, version=number, base=base, rubric=rubric, **more)

        event = await self.write(criterion, decide)
        return self.history.lineage(criterion).version(event.version if event else None)


def signed(by: str) -> str:
    if not 0 < len(by.strip()) <= limits.NAME_CHARS:
        raise BadInput(f"the history needs the name of who does this, of at most {limits.NAME_CHARS} characters")
    return by.strip()


def event_of(lineage: Lineage, action: Action, by: str, note: str = "", **more: Any) -> RubricEvent:
    return RubricEvent(criterion=lineage.criterion, action=action, by=signed(by), note=limits.clip(note), **more)


def proposal(
    lineage: Lineage, rubric: Rubric, base: int, origin: Origin, by: str, note: str, **more: Any
) -> RubricEvent:
    new = lineage.numbered(rubric)
    return event_of(lineage, "proposed", by, note, rubric=new, version=new.version, base=base, origin=origin, **more)


def waiting(lineage: Lineage, rubric: Rubric) -> Version | None:
    """The candidate that says the same, if there is one."""
    return next((each for each in lineage.candidates if each.rubric.says_the_same(rubric)), None)


def _expect_live(lineage: Lineage, version: int | None) -> Version:
    if version not in (None, lineage.live.number):
        raise BadInput(f"{lineage.criterion} version {version} is no longer live; version {lineage.live.number} is")
    return lineage.live
