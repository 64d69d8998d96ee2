"""Starting review rounds."""

import logging
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import count
from typing import Literal

from pydantic import ValidationError

from schemas.errors import BadInput, describe
from schemas.labels import Item, Queue, Round
from schemas.settings.review import ReviewSettings
from schemas.topics import Topic
from workers.review.live_scorecard import LiveScorecard
from workers.runtime.clock import Clock
from workers.views.draw import draw_sample, draw_unsure
from workers.views.joined import Joined

log = logging.getLogger(__name__)

Cause = Literal["schedule", "request", "monitor"]

_ASK_AT_MOST_EVERY = timedelta(days=1)


async def start_round(
    live: LiveScorecard,
    now: Clock,
    size: int | None = None,
    raters: int | None = None,
    seed: int | None = None,
    requested_by: str | None = None,
    cause: Cause = "request",
) -> Round:
    """Draw a sample of the decisions since the last one, so that no decision has two chances."""
    chosen = {name: value for name, value in (("size", size), ("raters", raters), ("seed", seed)) if value is not None}
    try:
        settings = ReviewSettings.model_validate(dict(live.settings.review) | chosen)
    except ValidationError as error:
        raise BadInput(describe(error)) from None
    until = now()
    await live.catch_up()

    def draw(joined: Joined) -> tuple[Round, list[Item]]:
        blank = _blank(joined, "sample", settings, until).model_copy(
            update={"cause": cause, "requested_by": requested_by}
        )
        return draw_sample(joined.traffic, blank, settings, live.settings.monitor.new_item_days)

    round, items = await live.use(draw)
    if not items:
        since = f" since the last round was drawn, at {round.since:%Y-%m-%d %H:%M} UTC" if round.since else " yet"
        raise BadInput(f"there is nothing to review: no explanation has been decided{since}")
    return await _publish(live, round, items)


async def start_due_rounds(live: LiveScorecard, now: Clock) -> None:
    """The scheduled sample, one that a shift in traffic asks for, and the low-confidence queue."""
    settings = live.settings.review
    await live.catch_up()
    if cause := await live.use(lambda joined: _sample_due(joined, now)):
        try:
            await start_round(live, now, cause=cause)
        except BadInput as error:
            log.warning("no review round was started: %s", error)

    def unsure(joined: Joined) -> tuple[Round, list[Item]]:
        blank = _blank(joined, "low_confidence", settings, now()).model_copy(update={"cause": "monitor"})
        if blank.since and now() - blank.since < _ASK_AT_MOST_EVERY:
            return blank, []
        return draw_unsure(joined.traffic, joined.reviews, blank, settings)

    round, items = await live.use(unsure)
    if items:
        await _publish(live, round, items)


def _sample_due(joined: Joined, now: Clock) -> Cause | None:
    settings, last = joined.settings.review, _latest(joined.scorecard.rounds.values(), "sample")
    since = last.created_at if last else None
    if (first := joined.traffic.first_decided_after(since)) is None:
        return None
    if settings.every_days and now() - (since or first) >= timedelta(days=settings.every_days):
        return "schedule"
    asked = any(e.action == "review" and (not since or e.at > since) for e in joined.reviews.open_episodes())
    # Raters' time is the scarcest thing here, so however traffic swings, the monitor asks once a day.
    if asked and not (last and last.cause == "monitor" and now() - last.created_at < _ASK_AT_MOST_EVERY):
        return "monitor" if joined.traffic.has_decided(settings.size, since) else None
    return None


def _latest(rounds: Iterable[Round], queue: Queue) -> Round | None:
    return max((round for round in rounds if round.queue == queue), key=lambda round: round.created_at, default=None)


def _blank(joined: Joined, queue: Queue, settings: ReviewSettings, until: datetime) -> Round:
    """Two processes that start a round at once choose the same id, and the first to publish it wins."""
    rounds = joined.scorecard.rounds
    last, names = (
        _latest(rounds.values(), queue),
        (f"{'round' if queue == 'sample' else 'unsure'}-{n}" for n in count(1)),
    )
    name = next(name for name in names if name not in rounds)
    since = last.created_at if last else None
    asked = {"raters": settings.raters, "seed": settings.seed, "criteria": list(joined.scorecard.criteria)}
    return Round.model_validate({"id": name, "queue": queue, "since": since, "created_at": until, "items": []} | asked)


async def _publish(live: LiveScorecard, round: Round, items: list[Item]) -> Round:
    """The drafts go first, so that a round never names one that cannot be shown."""
    await live.reviews.publish(Topic.ITEMS, items)
    await live.reviews.publish(Topic.ROUNDS, [round])
    log.info("%s is open for review: %d drafts (%s)", round.id, len(items), round.queue.replace("_", " "))
    return live.reviews.view.round(round.id) or round
