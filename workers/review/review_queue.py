"""Hands out the drafts of review rounds, and records what raters do with them."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple, Self

from monitoring.scorecard.drafts import Reference
from monitoring.scorecard.join import Join
from monitoring.scorecard.scales import Scales
from schemas.assignments import Assignment, Closure, Flag
from schemas.errors import BadInput
from schemas.labels import Item, Label, Round, id_digest
from schemas.names import folded
from schemas.settings.review import ReviewSettings
from schemas.topics import Topic
from workers.review.tasks import Task, tasks_of
from workers.runtime.lifecycle import Runtime
from workers.stream.follower import Follower
from workers.views.assignments import AssignmentView, Note
from workers.views.reviews import ReviewView

_BETWEEN_PAUSES = 100


class Progress(NamedTuple):
    round: Round
    drafts: int
    finished: int
    """Drafts with a whole panel."""
    answers: int
    by_rater: dict[str, int]
    closure: Closure | None

    @property
    def wanted(self) -> int:
        return self.drafts * self.round.raters

    @property
    def state(self) -> str:
        return "complete" if self.finished == self.drafts else "closed" if self.closure else "open"


class ReviewQueue:
    def __init__(
        self,
        runtime: Runtime,
        settings: ReviewSettings,
        criteria: Collection[str],
        reviews: Follower[ReviewView],
        notes: Follower[AssignmentView],
        scales: Callable[[], Scales],
    ) -> None:
        self._runtime, self._settings, self._criteria = runtime, settings, criteria
        self._reviews, self._notes, self._follower = reviews, notes.view, notes
        self._scales, self._read_by = scales, scales()
        self.has_erasures = False
        self.rounds: dict[str, Round] = {}
        self._by_round: dict[str, dict[str, Task]] = {}
        self._by_item: defaultdict[bytes, list[Task]] = defaultdict(list)
        self._revision, self._refreshing = 0, asyncio.Lock()

    async def refresh(self) -> Self:
        """Take in the rounds and labels that have come since the last time."""
        await asyncio.gather(self._reviews.ready(), self._follower.ready())
        async with self._refreshing:
            view = self._reviews.view
            revision, changed = view.revision(), view.changed_since(self._revision)
            self.has_erasures = view.has_erasures()
            if self._scales() != self._read_by:
                self._read_by, changed = self._scales(), changed | self._by_item.keys()
            for round in view.rounds(skip=len(self.rounds)):
                self._add(round)
                await asyncio.sleep(0)
            for count, digest in enumerate(changed & self._by_item.keys(), 1):
                self._reload(digest)
                if count % _BETWEEN_PAUSES == 0:
                    await asyncio.sleep(0)
            self._revision = revision
        return self

    def _add(self, round: Round) -> None:
        tasks = tasks_of(round)
        self.rounds[round.id], self._by_round[round.id] = round, {task.key: task for task in tasks}
        for task in tasks:
            self._by_item[id_digest(task.drawn.item_id)].append(task)

    def _reload(self, digest: bytes) -> None:
        if self._reviews.view.is_erased(digest):
            for task in self._by_item.pop(digest):
                del self._by_round[task.round.id][task.key]
            return
        join = self._join(self._by_item[digest][0].drawn.item_id)
        for task in self._by_item[digest]:
            task.note_answers(join, self._criteria)

    def _join(self, item_id: str) -> Join:
        drawn = [(task.round, task.drawn) for task in self._by_item.get(id_digest(item_id), ())]
        return Join(self._read_by.read(self._reviews.view.records(item_id)), drawn, self.rounds)

    def task(self, key: str) -> Task | None:
        return next((tasks[key] for tasks in list(self._by_round.values()) if key in tasks), None)

    def tasks(self, round_id: str) -> list[Task]:
        if round_id not in self.rounds:
            raise BadInput(f"there is no round {round_id!r}")
        return list(self._by_round[round_id].values())

    def item(self, task: Task) -> Item | None:
        draft = Reference(task.drawn.attempt, task.drawn.fingerprint)
        return self._reviews.view.item(task.drawn.item_id, draft, task.round.created_at)

    def own_labels(self, task: Task, rater: str) -> dict[str, Label]:
        labels = (answer.label for answer in task.answers(self._join(task.drawn.item_id)))
        return {label.criterion: label for label in labels if folded(label.rater) == folded(rater)}

    def answered(self, rater: str) -> list[Task]:
        """Newest first, and a draft that two rounds drew only once."""
        rater = folded(rater)
        done = {task.raters[rater]: task for task in reversed(list(self._in_order())) if rater in task.raters}
        return [done[at] for at in sorted(done, reverse=True)]

    def open_to(self, rater: str) -> list[Task]:
        """What this rater could be given now. The draft that they hold comes first."""
        moment, closed, skipped = self._runtime.now(), self._notes.closed["round_closed"], self._notes.skipped
        skipped, rater = {(task, folded(name)) for task, name in skipped}, folded(rater)
        holders: defaultdict[str, set[str]] = defaultdict(set)
        for each in self._notes.held.values():
            if each.until > moment and (each.task, folded(each.rater)) not in skipped:
                holders[each.task].add(folded(each.rater))
        found: list[Task] = []
        for task in self._in_order():
            if len(task.raters) >= task.round.raters or rater in task.raters or task.round.id in closed:
                continue
            if rater in holders.get(task.key, ()):
                found.insert(0, task)
            elif (task.key, rater) not in skipped and len(
                {*task.raters, *holders.get(task.key, ())}
            ) < task.round.raters:
                found.append(task)
        return found

    def _in_order(self) -> Iterator[Task]:
        """Samples first, because the drift tests wait for them, and of those the newest."""
        for round in sorted(self.rounds.values(), key=lambda r: (r.queue == "sample", r.created_at), reverse=True):
            yield from self._by_round[round.id].values()

    def hold(self, task: Task, rater: str) -> None:
        """The page does not wait for Kafka: at worst, another console gives the draft to one rater too many."""
        held = self._notes.held.get(rater)
        if not held or held.task != task.key or held.until <= self._runtime.now():
            until = self._runtime.now() + timedelta(minutes=self._settings.assignment_minutes)
            assignment = Assignment(task=task.key, rater=rater, until=until)
            self._notes.add(assignment)
            self._runtime.spawn(self._follower.publish(Topic.ROUNDS, [assignment]))

    async def record(self, labels: Sequence[Label] = (), notes: Sequence[Note] = ()) -> None:
        """Returns once Kafka has them and this queue has read them back."""
        if labels:
            await self._reviews.publish(Topic.LABELS, labels)
        if notes:
            await self._follower.publish(Topic.ROUNDS, notes)
        await self.refresh()

    async def close(self, round_id: str, by: str) -> None:
        self.tasks(round_id)
        await self.record(notes=[Closure(kind="round_closed", id=round_id, by=by)])

    async def close_flag(self, flag_id: str, by: str, outcome: str) -> None:
        if flag_id in self._notes.flags:
            await self.record(notes=[Closure(kind="flag_closed", id=flag_id, by=by, outcome=outcome)])

    def progress(self) -> list[Progress]:
        """Newest first."""
        spellings = {folded(name): name for name in reversed(self._reviews.view.raters())}
        return [self._progress(round, spellings) for round in reversed(self.rounds.values())]

    def _progress(self, round: Round, spellings: Mapping[str, str]) -> Progress:
        panels = [task.raters.keys() for task in self._by_round[round.id].values()]
        return Progress(
            round,
            drafts=len(panels),
            finished=sum(len(panel) >= round.raters for panel in panels),
            answers=sum(min(len(panel), round.raters) for panel in panels),
            by_rater=dict(sorted(Counter(spellings.get(rater, rater) for panel in panels for rater in panel).items())),
            closure=self._notes.closed["round_closed"].get(round.id),
        )

    def flags(self) -> list[tuple[Flag, Closure | None]]:
        """Newest first."""
        closed, erased = self._notes.closed["flag_closed"], self._reviews.view.is_erased
        kept = (flag for flag in reversed(self._notes.flags.values()) if not erased(id_digest(flag.item_id)))
        return [(flag, closed.get(flag.id)) for flag in kept]
