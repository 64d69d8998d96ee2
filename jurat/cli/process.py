"""What one process is made of. Commands and the table of roles take parts from here, and hand them on as arguments."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from schemas.record import now
from schemas.settings import Settings
from workers.gate.spending import EXPORTED, Spending
from workers.review.review_queue import ReviewQueue
from workers.rubrics.history import RubricHistory
from workers.rubrics.rubric_store import RubricStore
from workers.runtime.clock import Clock
from workers.runtime.lifecycle import Runtime, open_runtime
from workers.stream.follower import Follower
from workers.stream.kafka import Kafka, open_kafka
from workers.stream.provision import provision
from workers.stream.topic_watch import watch_topics
from workers.views.access import AccessView
from workers.views.assignments import AssignmentView
from workers.views.folder import views_folder
from workers.views.reviews import ReviewView
from workers.views.traffic import TrafficView
from workers.views.votes import VoteView

# These import numpy or openai, which most commands do not need and which are slow to load.
if TYPE_CHECKING:
    from workers.model.models import Models
    from workers.review.live_scorecard import LiveScorecard
    from workers.views.shadow import ShadowView

_TRAFFIC_LAZY_SECONDS = 1


Broker = Literal["configured", "embedded", "own"]
"""The one in `kafka.bootstrap`, the embedded one of another process, or an embedded one that this process started."""


class Process:
    """Each view is made on first use, and follows its topics from then on. Making one writes nothing to Kafka."""

    def __init__(
        self, settings: Settings, runtime: Runtime, kafka: Kafka, models: "Models | None", broker: Broker
    ) -> None:
        self.settings, self.runtime, self.kafka, self.broker = settings, runtime, kafka, broker
        self.has_models, self._models = models is not None, models
        self.held = ExitStack()
        """What is let go when the process closes."""
        self._retention = timedelta(days=settings.kafka.retention_days)

    @property
    def models(self) -> "Models":
        assert self._models, "this command did not ask for models when it connected"
        return self._models

    @cached_property
    def spending(self) -> Spending:
        EXPORTED.spending = Spending()
        return EXPORTED.spending

    @cached_property
    def views_dir(self) -> Path:
        kafka, root = self.kafka, self.settings.data_dir / "views"
        return self.held.enter_context(
            views_folder(root, kafka.settings.prefix, kafka.cluster_id, kafka.topic_ids.values())
        )

    @cached_property
    def rubrics(self) -> RubricStore:
        return RubricStore(self.kafka, Follower(self.runtime, self.kafka, RubricHistory()))

    @cached_property
    def reviews(self) -> Follower[ReviewView]:
        return Follower(self.runtime, self.kafka, ReviewView(self.views_dir))

    @cached_property
    def traffic(self) -> Follower[TrafficView]:
        view = TrafficView(self.views_dir)
        self.runtime.spawn(view.keep_pruning(self._retention, self.runtime.now))
        return Follower(self.runtime, self.kafka, view, _TRAFFIC_LAZY_SECONDS)

    @cached_property
    def votes(self) -> Follower[VoteView]:
        view = VoteView(self.views_dir, "votes")
        self.runtime.spawn(view.keep_pruning(self._retention, self.runtime.now))
        return Follower(self.runtime, self.kafka, view)

    @cached_property
    def access(self) -> Follower[AccessView]:
        return Follower(self.runtime, self.kafka, AccessView(self.runtime.now))

    @cached_property
    def shadow(self) -> "Follower[ShadowView]":
        from workers.views.shadow import ShadowView

        return Follower(self.runtime, self.kafka, ShadowView(self.rubrics.history.erased))

    @cached_property
    def scorecard(self) -> "LiveScorecard":
        from workers.review.live_scorecard import LiveScorecard

        return LiveScorecard(self.settings, self.reviews, self.traffic, self.rubrics.follower, self.expired_before)

    def expired_before(self) -> datetime:
        """An older decision may linger in a view, but it is not counted, and its id is free again."""
        return self.runtime.now() - self._retention

    @cached_property
    def review_queue(self) -> ReviewQueue:
        notes = Follower(self.runtime, self.kafka, AssignmentView())
        history = self.rubrics.history
        return ReviewQueue(
            self.runtime, self.settings.review, history.live, self.reviews, notes, lambda: history.scales
        )


@asynccontextmanager
async def open_process(
    settings: Settings,
    models: "Models | None" = None,
    retry_forever: bool = True,
    now: Clock = now,
    broker: Broker = "configured",
) -> AsyncIterator[Process]:
    """Connect to `settings.kafka.bootstrap`, and create or check the topics."""
    async with open_kafka(settings.kafka, retry_forever) as kafka:
        await provision(kafka)
        async with open_runtime(now) as runtime:
            runtime.spawn(watch_topics(kafka))
            process = Process(settings, runtime, kafka, models, broker)
            with process.held:
                yield process
