"""Intake: validates each explanation, drops repeats of decided ids, and keys the rest by id for the judge."""

from collections.abc import Sequence
from pathlib import Path

from cachetools import LRUCache

from schemas.dead_letters import ERASED
from schemas.errors import BadInput
from schemas.gate import Draft, Explanation
from schemas.topics import ADMITTED, Entry, Topic
from workers.rubrics.history import RubricHistory
from workers.runtime.clock import Clock, milliseconds
from workers.runtime.lifecycle import Runtime
from workers.stream.batches import consume
from workers.stream.dead_letters import Erased, dead_letter
from workers.stream.follower import Follower
from workers.stream.kafka import Kafka, Outgoing
from workers.stream.provision import decision_window_ms
from workers.views.claims import Claims

REUSED_ID = "the id is already in use with another text, context or prompt; submit new content under a new id"


class _Known(Claims):
    """The decided ids, and those that this process let in lately and that are still on their way.

    This saves model calls, and lets the first submission of an id win. The promise itself is the ledger's to keep.
    """

    topics = (Topic.PROPOSALS, Topic.DEAD_LETTERS)  # type: ignore[assignment]
    on_the_way: LRUCache[bytes, bytes]

    def fold(self, topic: Topic, entries: Sequence[Entry]) -> None:
        if topic is Topic.PROPOSALS:
            super().fold(topic, entries)
        for entry in entries:
            if topic is Topic.PROPOSALS or dict(entry.headers).get("role") in (b"judge", b"critic"):
                self.on_the_way.pop(entry.key or b"", None)


class _Intake:
    def __init__(self, follower: Follower[_Known], erased: Erased, now: Clock) -> None:
        self._known, self._follower, self._erased, self._now = follower.view, follower, erased, now
        self._caught_up = False

    async def handle(self, batches: Sequence[Sequence[Entry]]) -> list[Outgoing]:
        outputs = []
        self._caught_up = False
        for entries in batches:
            for entry in entries:
                try:
                    outputs += await self._admit(Explanation.admit(entry.value))
                except BadInput as error:
                    outputs.append(dead_letter("intake", entry, str(error), Topic.EXPLANATIONS, erased=self._erased))
        return outputs

    async def _admit(self, explanation: Explanation) -> list[Outgoing]:
        if self._erased(explanation.id):
            raise BadInput(ERASED)
        known, key = self._known, explanation.id.encode()
        content = explanation.submission_hash().encode()
        if key in known.on_the_way and not self._caught_up:
            # It may just have been decided, or set aside, which frees the id.
            await self._follower.catch_up()
            self._caught_up = True
        admitted = milliseconds(self._now())
        claim = known.get(key, admitted)
        if not (claim.is_for(content) if claim else known.on_the_way.setdefault(key, content) == content):
            raise BadInput(REUSED_ID)
        # A repeat of one that is still on its way is sent again, in case the first ends as a dead letter.
        # The judge answers it from its cache of replies.
        headers = [(ADMITTED, b"%d" % admitted)]
        return [] if claim else [Outgoing(Topic.DRAFTS, Draft(explanation=explanation).encode(), key, headers)]


async def serve(runtime: Runtime, kafka: Kafka, rubrics: Follower[RubricHistory], folder: Path) -> None:
    with _Known.own_copy(folder, "intake", decision_window_ms(kafka.settings)) as known:
        known.on_the_way = LRUCache(100_000)
        follower = Follower(runtime, kafka, known, lazy_seconds=0.5)
        await follower.ready()
        intake = _Intake(follower, (await rubrics.ready()).erased, runtime.now)
        await consume(runtime, kafka, "intake", Topic.EXPLANATIONS, intake.handle)
