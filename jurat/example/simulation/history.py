"""The story: some sound rounds, then a judge that starts to overlook invented facts, and a round that is still open."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from jurat.example.simulation import RATERS
from jurat.example.simulation.gate import Dice
from jurat.example.simulation.retune import CRITERION, propose_candidate
from jurat.example.simulation.votes import simulated_pairs
from schemas.assignments import Flag
from schemas.gate import Decision
from schemas.labels import Item, Round
from schemas.record import now
from schemas.topics import Topic
from workers.monitor.alerts import label_events
from workers.monitor.episodes import announce
from workers.review.live_scorecard import LiveScorecard
from workers.rubrics.rubric_store import RubricStore
from workers.runtime.clock import milliseconds
from workers.stream.kafka import Kafka, Outgoing
from workers.views.draw import draw_sample

_ROUNDS, _DRIFTED_ROUNDS, _PERIOD = 5, 2, timedelta(days=5)
_DECISIONS, _DRAWN = 400, 150
_OPEN_ROUND, _UNSAMPLED = 8, 60
_PAIRS, _OPEN_PAIRS = 150, 4
"""The real judge votes on each open pair too, so they are few."""
_FLAGS = (
    "It never says that one of the films is a title that the viewer watched.",
    "The mood word adds little when the genre says it.",
)


async def publish_history(kafka: Kafka, live: LiveScorecard, store: RubricStore) -> None:
    """Call before the monitor and retune roles start."""
    dice = Dice(1)
    yesterday = now() - timedelta(days=1)
    for number in range(_ROUNDS):
        until = yesterday - timedelta(days=1) - (_ROUNDS - 1 - number) * _PERIOD
        await _traffic(kafka, dice, until - _PERIOD, until, _DECISIONS, number >= _ROUNDS - _DRIFTED_ROUNDS)
        await _round(live, dice, number + 1, until - _PERIOD, until, _DRAWN, RATERS)
    await _traffic(kafka, dice, until, yesterday, _UNSAMPLED, True)
    items = await _round(live, dice, _ROUNDS + 1, until, yesterday, _OPEN_ROUND, RATERS[:-1])
    latest = await _traffic(kafka, dice, yesterday, now() - timedelta(hours=1), _UNSAMPLED, True)

    flags = [
        Flag(id=f"simulated-{rater}", item_id=item.item_id, attempt=item.attempt, rater=rater, note=note, at=yesterday)
        for rater, item, note in zip(RATERS, items, _FLAGS, strict=False)
    ]
    await kafka.publish_all(Topic.ROUNDS, flags)
    pairs = list(simulated_pairs(dice.random, _PAIRS))
    await kafka.publish_all(Topic.VOTES, [vote for _, votes in pairs for vote in votes])
    await kafka.publish_all(Topic.MATCHES, [pair for pair, _ in pairs[:_OPEN_PAIRS]])

    await live.catch_up()
    options = await live.options()
    events = await live.use(lambda joined: label_events(joined, options))
    await announce(live, events)
    await propose_candidate(
        kafka, live, store, dice, [each.episode for each in events if each.criterion == CRITERION], latest
    )


async def _traffic(
    kafka: Kafka, dice: Dice, since: datetime, until: datetime, count: int, drifted: bool
) -> list[Decision]:
    decisions = [dice.decide(since + (until - since) * (step + 0.5) / count, drifted) for step in range(count)]
    await kafka.deliver(
        [
            Outgoing(Topic.DECISIONS, each.encode(), each.id.encode(), (), milliseconds(each.decided_at))
            for each in decisions
        ]
    )
    return decisions


async def _round(
    live: LiveScorecard, dice: Dice, number: int, since: datetime, until: datetime, size: int, raters: Sequence[str]
) -> list[Item]:
    settings, reviews = live.settings, live.reviews
    blank = Round(id=f"simulated-round-{number}", cause="schedule", seed=0, since=since, created_at=until, items=[])
    await live.traffic.catch_up()
    review = settings.review.model_copy(update={"size": size})
    round, items = draw_sample(live.traffic.view, blank, review, settings.monitor.new_item_days)
    labels = [list(dice.labels(round, drawn, raters)) for drawn in round.items]
    findings = [dice.finding(item, own) for item, own in zip(items, labels, strict=True)]
    await reviews.publish(Topic.ITEMS, [*items, *(each for each in findings if each.same_reason)])
    await reviews.publish(Topic.ROUNDS, [round])
    await reviews.publish(Topic.LABELS, [label for own in labels for label in own])
    return items
