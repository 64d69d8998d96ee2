"""Shadow judging: a candidate answers on a share of drafts that are already decided, and so affects none."""

import asyncio
import hashlib
import logging
from collections.abc import Iterator
from contextlib import aclosing, suppress
from typing import Literal

from schemas import limits
from schemas.errors import BadInput, ModelError
from schemas.gate import Attempt, Decision, Verdict
from schemas.rubrics import Rubric, ShadowVerdict
from schemas.settings import Settings
from schemas.topics import Entry, Topic
from workers.judges.build import build_judge
from workers.judges.protocol import Judge, Subject, failed_in
from workers.model.client import Model
from workers.model.models import Models
from workers.rubrics.history import RubricHistory
from workers.rubrics.lineage import Version
from workers.rubrics.rubric_store import RubricStore
from workers.stream.kafka import NO_END, Kafka
from workers.tuning.budget import Budget
from workers.tuning.pace import Pace
from workers.views.shadow import ShadowView

log = logging.getLogger(__name__)

_MOST_WAITING = 500
"""Drafts beyond this many are passed over, so that a slow model never builds a backlog."""


async def judge_in_shadow(
    kafka: Kafka, settings: Settings, store: RubricStore, view: ShadowView, models: Models, pace: Pace
) -> None:
    """Run until cancelled. Decisions are read only while some candidate wants them."""
    shadow = _Shadow(kafka, settings, store.history, view, models, pace)
    while True:
        while not shadow.shares():
            await store.follower.changed()
        await shadow.run()


class _Shadow:
    def __init__(
        self, kafka: Kafka, settings: Settings, history: RubricHistory, view: ShadowView, models: Models, pace: Pace
    ) -> None:
        self._kafka, self._settings, self._history, self._view, self._pace = kafka, settings, history, view, pace
        self._models = models
        self._warned: set[str] = set()
        self._judges: dict[tuple[str, int], Judge] = {}
        self._waiting = 0

    def shares(self) -> list[tuple[Version, float]]:
        settings = self._settings
        return [
            (version, share)
            for version in self._history.candidates()
            if (share := settings.tuning.shadow_share if version.shadow_share is None else version.shadow_share)
            and version.rubric.criterion in self._history.live
            and not version.rubric.removed
            and self._view.count(version.rubric.criterion, version.number) < settings.tuning.shadow_limit
        ]

    async def run(self) -> None:
        """From the moment that shadowing was last asked for, until no candidate wants it."""
        kafka, budget = self._kafka, Budget(self._pace)
        if not (shares := self.shares()):
            return
        asked = max(self._history.lineage(version.rubric.criterion).events[-1].at for version, _ in shares)
        ranges = {}
        for partition, end in (await kafka.ends(kafka.partitions[Topic.DECISIONS])).items():
            first = await kafka.offset_at(partition, int(asked.timestamp() * 1000))
            ranges[partition] = (end if first is None else max(first, end - _MOST_WAITING), NO_END)
        async with asyncio.TaskGroup() as tasks, aclosing(kafka.scan(ranges)) as batches:  # type: ignore[type-var]
            async for entries in batches:
                if not (shares := self.shares()):
                    return
                for version, share in shares:
                    for work in self._chosen(entries, version, share):
                        self._waiting += 1
                        tasks.create_task(self._judge(budget, version, *work))

    def _chosen(
        self, entries: list[Entry], version: Version, share: float
    ) -> Iterator[tuple[Decision, Attempt, Verdict]]:
        """The drafts of a share of ids, with what the candidate's base said of each."""
        name = version.rubric.criterion
        room = self._settings.tuning.shadow_limit - self._view.count(name, version.number)
        for entry in entries:
            if self._waiting >= min(room, _MOST_WAITING):
                return
            if int.from_bytes(hashlib.blake2b(entry.key or b"", digest_size=4).digest()) >= share * 2**32:
                continue
            with suppress(BadInput):
                decision = Decision.decode(entry.value)
                yield from (
                    (decision, draft, live)
                    for draft in decision.attempts
                    for live in draft.verdicts
                    if (live.criterion, live.rubric_version) == (name, version.base)
                    and not self._view.has(name, version.number, decision.id, draft.attempt)
                    and not self._history.erased(decision.id)
                )

    def _judge_of(self, rubric: Rubric) -> Judge:
        """Kept from draft to draft, so that a screen that is down is remembered."""
        judge = self._judges.get(slot := (rubric.criterion, rubric.version))
        if judge is None or judge.rubric.unscreened != rubric.unscreened:
            judge = self._judges[slot] = build_judge(rubric, self._models, Model.in_background)
        return judge

    async def _judge(self, budget: Budget, version: Version, decision: Decision, draft: Attempt, live: Verdict) -> None:
        base, rubric = self._history.lineage(live.criterion).version(live.rubric_version).rubric, version.rubric
        try:
            async with budget.slot():
                if version.status != "candidate" or version.shadow_share == 0:
                    return
                judge = self._judge_of(rubric)
                earlier = failed_in(decision.attempts[: draft.attempt])
                judgment = await judge(Subject(draft.text, decision.context, decision.prompt, failed_before=earlier))
            change: Literal["none", "would_fail", "would_pass"] = "none"
            if rubric.passes(judgment.label) != base.passes(live.label):
                change = "would_fail" if base.passes(live.label) else "would_pass"
            verdict = ShadowVerdict(
                item_id=decision.id,
                attempt=draft.attempt,
                criterion=live.criterion,
                version=version.number,
                judge=judgment.judge,
                label=judgment.label,
                reason=judgment.reason,
                live_label=live.label,
                live_reason=live.reason,
                change=change,
                text=None if change == "none" else limits.clip(draft.text),
            )
            await self._kafka.publish(Topic.SHADOW, verdict)
        except BadInput as error:
            if str(error) not in self._warned:
                self._warned.add(str(error))
                log.warning("no shadow judging: %s", error)
        except ModelError as error:
            log.debug("no shadow verdict on %r: %s", decision.id, error)
        finally:
            self._waiting -= 1
