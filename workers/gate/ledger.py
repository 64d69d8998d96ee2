"""The ledger: the first proposal for an id becomes its decision. It calls no model, so every copy of it agrees."""

from collections.abc import Sequence
from pathlib import Path

import orjson
from aiokafka import TopicPartition

from schemas.errors import BadInput
from schemas.gate import Decision
from schemas.topics import Entry, Topic, admitted_header
from workers.gate.intake import REUSED_ID
from workers.rubrics.history import RubricHistory
from workers.runtime import metrics
from workers.runtime.lifecycle import Runtime
from workers.runtime.role_health import RoleHealth
from workers.stream.batches import consume
from workers.stream.dead_letters import Erased, dead_letter, erased_letter
from workers.stream.follower import Follower, resume_points
from workers.stream.kafka import Kafka, Outgoing
from workers.stream.provision import decision_window_ms
from workers.views.claims import FINGERPRINT, Claims

_PARTITIONS = "partitions"
_FROM_LEDGER = (("origin", b"ledger"),)


def proposal(kafka: Kafka, decision: Decision) -> Outgoing:
    """A decision as a judge proposes it."""
    headers = [
        (FINGERPRINT, decision.submission_hash().encode()),
        (_PARTITIONS, b"%d" % len(kafka.partitions[Topic.PROPOSALS])),
    ]
    return Outgoing(Topic.PROPOSALS, decision.encode(), decision.id.encode(), headers)


class _Ledger:
    def __init__(
        self, kafka: Kafka, health: RoleHealth, claims: Claims, needed: dict[TopicPartition, int], erased: Erased
    ) -> None:
        self._erased = erased
        self._kafka, self._health, self._claims, self._needed = kafka, health, claims, needed

    async def handle(self, batches: Sequence[Sequence[Entry]]) -> list[Outgoing]:
        # The view must hold every earlier proposal of a partition, whichever ledger handled it.
        missed = {(each := _partition(entries[0])): (self._needed[each], entries[0].offset) for entries in batches}
        if any(start < end for start, end in missed.values()):
            async for entries in self._kafka.scan(missed):
                self._note([entries])
                self._health.beat()
        self._note(batches)
        return [output for entries in batches for entry in entries for output in self._outputs(entry)]

    def _note(self, batches: Sequence[Sequence[Entry]]) -> None:
        self._claims.apply([(Topic.PROPOSALS, entries) for entries in batches])
        for entries in batches:
            each = _partition(entries[0])
            self._needed[each] = max(self._needed[each], entries[-1].offset + 1)

    def _outputs(self, entry: Entry) -> list[Outgoing]:
        if self._erased(id := (entry.key or b"").decode(errors="replace")):
            return [erased_letter("ledger", entry, id, Topic.EXPLANATIONS)]
        claim = self._claims.get(entry.key or b"", entry.timestamp)
        headers = dict(entry.headers)
        if FINGERPRINT not in headers or not entry.key or not entry.value:
            return [dead_letter("ledger", entry, "not a judge's proposal", Topic.EXPLANATIONS)]
        if claim is None or claim.offset != entry.offset:
            if claim is None or claim.is_for(headers[FINGERPRINT]):
                return []
            submitted = Decision.decode(entry.value).explanation().encode()
            return [dead_letter("ledger", entry, REUSED_ID, Topic.EXPLANATIONS, submitted)]
        decision = orjson.loads(entry.value)
        metrics.DECISIONS.labels(decision["outcome"]).inc()
        metrics.ATTEMPTS.observe(len(decision["attempts"]))
        # The proposal's timestamp makes the decision expire before its claim does.
        return [
            Outgoing(Topic.DECISIONS, entry.value, entry.key, admitted_header(entry), entry.timestamp),
            *(
                Outgoing(Topic.VERDICTS, orjson.dumps(verdict), entry.key, _FROM_LEDGER)
                for attempt in decision["attempts"]
                for verdict in attempt["verdicts"]
            ),
        ]


def _partition(entry: Entry) -> TopicPartition:
    return TopicPartition(entry.topic, entry.partition)


async def _refuse_added_partitions(kafka: Kafka) -> None:
    """More partitions move ids, and an id's proposals must all lie in one for a first to exist."""
    bounds = await kafka.bounds(kafka.partitions[Topic.PROPOSALS])
    oldest = await kafka.entries_at({each: first for each, (first, end) in bounds.items() if first < end})
    for entry in oldest.values():
        if (before := int(dict(entry.headers).get(_PARTITIONS, len(bounds)))) != len(bounds):
            raise BadInput(
                f"{entry.topic} has {len(bounds)} partitions, but holds proposals from when it had {before}, so an id "
                "could be decided twice; move to a new kafka.prefix with `jurat backup` and `jurat restore`"
            )


async def serve(runtime: Runtime, kafka: Kafka, rubrics: Follower[RubricHistory], folder: Path) -> None:
    await _refuse_added_partitions(kafka)
    with Claims.own_copy(folder, "ledger", decision_window_ms(kafka.settings)) as claims:
        erased = (await rubrics.ready()).erased
        ledger = _Ledger(kafka, runtime.health("ledger"), claims, await resume_points(kafka, claims), erased)
        await consume(runtime, kafka, "ledger", Topic.PROPOSALS, ledger.handle)
