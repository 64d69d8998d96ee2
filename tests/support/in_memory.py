"""The real views, scorecard and review queue on topics that are lists, for tests that take thousands of steps."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from schemas.topics import COPY_OF
from workers.review.live_scorecard import LiveScorecard
from workers.review.review_queue import ReviewQueue
from workers.rubrics.history import RubricHistory
from workers.runtime.clock import milliseconds
from workers.views.assignments import AssignmentView
from workers.views.reviews import ReviewView
from workers.views.traffic import TrafficView


class Topics:
    """One partition each, and a clock that moves on a second whenever it is read."""

    def __init__(self):
        self.entries, self._ends = defaultdict(list), defaultdict(int)
        self.time = datetime(2030, 1, 1, tzinfo=UTC)

    def now(self):
        self.time += timedelta(seconds=1)
        return self.time

    def append(self, topic, value, timestamp=None, headers=()):
        place = {"partition": 0, "offset": self._ends[topic], "timestamp": timestamp or milliseconds(self.now())}
        self.entries[topic].append(SimpleNamespace(topic=topic, key=None, value=value, headers=headers, **place))
        self._ends[topic] += 1

    def copy_forward(self, topic, keep):
        """As an erasure rewrites a topic."""
        for entry in self.entries.pop(topic, []):
            if keep(entry.value):
                self.append(topic, entry.value, entry.timestamp, entry.headers or [(COPY_OF, b"%d" % entry.offset)])


class ListFollower:
    def __init__(self, topics, view):
        self._topics, self.view = topics, view

    async def catch_up(self):
        read, batches = self.view.positions(), []
        for topic in self.view.topics:
            last = read[topic, 0].offset if (topic, 0) in read else -1
            if new := [entry for entry in self._topics.entries[topic] if entry.offset > last]:
                batches.append((topic, new))
        if batches:
            self.view.apply(batches)

    async def ready(self):
        await self.catch_up()
        return self.view

    async def publish(self, topic, records):
        for record in records:
            self._topics.append(topic, record.encode())
        await self.catch_up()


class Views:
    """Built from nothing in an empty folder."""

    def __init__(self, topics, settings, folder):
        self.reviews, self.traffic = (ListFollower(topics, view(folder)) for view in (ReviewView, TrafficView))
        rubrics, retention = ListFollower(topics, RubricHistory()), timedelta(days=settings.kafka.retention_days)
        self.live = LiveScorecard(settings, self.reviews, self.traffic, rubrics, lambda: topics.time - retention)
        notes = ListFollower(topics, AssignmentView())
        self.queue = ReviewQueue(
            topics, settings.review, settings.criteria, self.reviews, notes, lambda: rubrics.view.scales
        )

    async def close(self):
        await self.live.use(lambda joined: (joined.reviews.close(), joined.traffic.close()))
        self.reviews.view.close()
        self.traffic.view.close()
