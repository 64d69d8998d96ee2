"""Is the pipeline keeping up? Read from Kafka alone, so it works from any machine and with every worker down."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from aiokafka.errors import TopicAuthorizationFailedError

from schemas.dead_letters import Source
from schemas.errors import BadInput
from schemas.record import Frozen, now
from schemas.status import Heartbeat, ModelReport, SpendReport
from schemas.topics import Topic
from workers.stream.dead_letter_index import DeadLetterIndex
from workers.stream.heartbeat import BEAT_SECONDS
from workers.stream.kafka import Kafka

GROUPS: dict[str, dict[str, Topic]] = {
    "intake": {"intake": Topic.EXPLANATIONS},
    "judge": {"judge": Topic.DRAFTS},
    "critic": {"critic": Topic.CRITIQUES},
    "ledger": {"ledger": Topic.PROPOSALS},
    "monitor": {},
    "retune": {},
    "pairwise": {"pairwise": Topic.MATCHES, "pairwise-intake": Topic.PAIRS},
    "console": {},
}
"""Each role's consumer groups that can fall behind, with the topics that they read."""

Report = TypeVar("Report", ModelReport, SpendReport)

_RATE_SECONDS = 30
_SILENT_SECONDS = 5 * BEAT_SECONDS


class Backlog(Frozen):
    lag: int
    oldest_seconds: float | None
    expired: dict[Source, int]
    """The runs of deleted records that the role has yet to reach: where each starts, and its length."""


class RoleStatus(Frozen):
    role: str
    workers: int
    lag: int | None
    oldest_seconds: float | None
    per_second: float | None
    drain_seconds: float | None
    """At the present rate, if nothing more arrived."""
    paused: str | None


class Spend(Frozen):
    """For 1,000 explanations, with their revisions. Money is in the currency of the prices, and 0 with none."""

    explanations: int
    """How many the running judges have judged."""
    cost: float
    saved: float
    """By screens, less what they cost themselves."""
    judge_verdicts: float
    screen_verdicts: float

    @property
    def summary(self) -> str:
        verdicts = self.judge_verdicts + self.screen_verdicts
        cost = f"cost {self.cost:.3g}" if self.cost else "cost nothing, as far as the models have prices"
        spend = f"1,000 explanations take {verdicts:,.0f} verdicts, and {cost}."
        if not self.screen_verdicts and not self.saved:
            return spend
        money = f", which {'saves' if self.saved >= 0 else 'adds'} {abs(self.saved):.3g}" if self.saved else ""
        return f"{spend} Screens give {self.screen_verdicts / max(1, verdicts):.0%} of the verdicts{money}."


class Status(Frozen):
    roles: list[RoleStatus]
    models: dict[str, ModelReport]
    """Summed over the running workers, each since its start."""
    spend: Spend | None = None
    """None until a running judge has judged an explanation."""
    dead_letters: int
    """Those that have not been replayed."""
    expired: dict[str, int] = {}
    """For each topic, how many records were deleted unread. They count for as long as dead letters are kept."""


async def backlog(kafka: Kafka, role: str) -> Backlog:
    waiting, expired = {}, {}
    for group, topic in GROUPS[role].items():
        for each, progress in (await kafka.progress(group, kafka.partitions[topic])).items():
            if progress.start < progress.end:
                waiting[each] = progress.start, progress.end
            if run := progress.expired:
                expired[Source(role=group, topic=each.topic, partition=each.partition, offset=run.start)] = len(run)
    oldest = {}
    with suppress(TopicAuthorizationFailedError):
        oldest = await kafka.entries_at({each: start for each, (start, _) in waiting.items()})
    since = min((entry.timestamp for entry in oldest.values()), default=None)
    return Backlog(
        lag=sum(end - start for start, end in waiting.values()),
        oldest_seconds=None if since is None else round(max(0.0, time.time() - since / 1000), 1),
        expired=expired,
    )


async def backlogs(kafka: Kafka) -> dict[str, Backlog]:
    """Of each role that has a consumer group."""
    names = [name for name, groups in GROUPS.items() if groups]
    return dict(zip(names, await asyncio.gather(*(backlog(kafka, name) for name in names)), strict=True))


async def read_status(kafka: Kafka, index: DeadLetterIndex | None = None) -> Status:
    """A caller that asks again and again keeps an `index`, so that each dead letter is read once."""
    index = index or DeadLetterIndex(kafka)
    workers, waiting = await asyncio.gather(_running_workers(kafka), backlogs(kafka))
    # A role publishes the letter for an expired run before it commits past the run, so none is missed in this order.
    letters = await index.refresh()
    runs = {each.source: each.expired for each in letters if each.expired}
    runs |= {source: count for each in waiting.values() for source, count in each.expired.items()}
    expired: Counter[str] = Counter()
    for source, count in runs.items():
        expired[source.topic] += count
    models: dict[str, list[ModelReport]] = defaultdict(list)
    for beats in workers:
        for name, report in beats[-1].models.items():
            models[name].append(report)
    return Status(
        roles=[_role_status(role, workers, waiting.get(role)) for role in GROUPS],
        models={name: _summed(ModelReport, reports) for name, reports in models.items()},
        spend=_spend(_summed(SpendReport, [beats[-1].spend for beats in workers])),
        dead_letters=sum(not index.replayed(each) for each in letters),
        expired=expired,
    )


def _summed(kind: type[Report], reports: Sequence[Report]) -> Report:
    return kind(**{field: sum(getattr(each, field) for each in reports) for field in kind.model_fields})


def _spend(total: SpendReport) -> Spend | None:
    """Judges and critics may have started at different times, so each side's cost is divided by its own count."""
    if not total.first_drafts:
        return None
    revising = total.revising_cost / max(1, total.revisions_written) * total.revisions_judged
    scale = 1000 / total.first_drafts
    return Spend(
        explanations=total.first_drafts,
        cost=scale * (total.judging_cost + revising),
        saved=scale * total.saved,
        judge_verdicts=scale * total.judged,
        screen_verdicts=scale * total.spared,
    )


def _role_status(role: str, workers: list[list[Heartbeat]], waiting: Backlog | None) -> RoleStatus:
    runs = [[beat for beat in beats if role in beat.roles] for beats in workers if role in beats[-1].roles]
    latest = [beats[-1].roles[role] for beats in runs]
    rates = [
        (beats[-1].roles[role].finished - beats[0].roles[role].finished) / seconds
        for beats in runs
        if (seconds := (beats[-1].at - beats[0].at).total_seconds()) > 0
    ]
    rate = sum(rates) if rates else None
    lag = waiting.lag if waiting else max((each.lag for each in latest if each.lag is not None), default=None)
    reasons = [each.paused or "a worker is stuck; restart it" for each in latest if each.paused or each.stuck]
    if lag and not runs:
        reasons = [f"no worker is running; start one with `jurat run {role}`"]
    return RoleStatus(
        role=role,
        workers=len(runs),
        lag=lag,
        oldest_seconds=waiting.oldest_seconds if waiting else None,
        per_second=None if rate is None else round(rate, 2),
        drain_seconds=0 if lag == 0 else round(lag / rate, 1) if lag and rate else None,
        paused=reasons[0] if reasons else None,
    )


async def _running_workers(kafka: Kafka) -> list[list[Heartbeat]]:
    """The recent heartbeats of each process that is still running."""
    (partition,) = kafka.partitions[Topic.STATUS]
    start = await kafka.offset_at(partition, int((time.time() - _RATE_SECONDS) * 1000))
    if start is None:
        return []
    by_worker = defaultdict(list)
    async for entries in kafka.scan({partition: (start, (await kafka.ends([partition]))[partition])}):
        for entry in entries:
            with suppress(BadInput):
                beat = Heartbeat.decode(entry.value)
                by_worker[beat.worker].append(beat)
    return [
        beats
        for beats in by_worker.values()
        if not beats[-1].stopped and (now() - beats[-1].at).total_seconds() < _SILENT_SECONDS
    ]
