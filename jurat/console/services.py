"""What the console is handed when it starts, and what it builds from that for every request to use."""

from dataclasses import dataclass

from aiohttp import web

from jurat.console.decision_waiter import DecisionWaiter
from jurat.console.figures import Figures
from jurat.console.tokens import Tokens
from schemas.settings import Settings
from workers.pairwise.live_leaderboard import LiveLeaderboard
from workers.review.live_scorecard import LiveScorecard
from workers.review.raters import Raters, known_raters
from workers.review.review_queue import ReviewQueue
from workers.rubrics.rubric_store import RubricStore
from workers.runtime.lifecycle import Runtime
from workers.stream.follower import Follower
from workers.stream.kafka import Kafka
from workers.views.access import AccessView
from workers.views.shadow import ShadowView
from workers.views.votes import VoteView

CONFIRM_SECONDS = 10
"""How long Kafka has to take a record, or a view to catch up, before the answer is a 503."""


@dataclass(kw_only=True)
class Services:
    """The console answers before its views have caught up, so a handler waits for the ones that it reads."""

    settings: Settings
    runtime: Runtime
    kafka: Kafka
    rubrics: RubricStore
    scorecard: LiveScorecard
    queue: ReviewQueue
    access: Follower[AccessView]
    votes: Follower[VoteView]
    shadow: Follower[ShadowView]

    def __post_init__(self) -> None:
        self.criteria = self.rubrics.history.live
        self.reviews, self.traffic = self.scorecard.reviews, self.scorecard.traffic
        self.tokens = Tokens(self.runtime, self.access, self.raters)
        self.waiter = DecisionWaiter(self.runtime, self.kafka, self.traffic, self.scorecard.expired_before)
        leaderboard = LiveLeaderboard(self.votes, self.traffic, self.scorecard.expired_before)
        self.figures = Figures(self.runtime, self.kafka, self.scorecard, leaderboard)

    async def raters(self) -> Raters:
        return await known_raters(self.access, self.reviews)


SERVICES = web.AppKey("services", Services)


def services_of(request: web.Request) -> Services:
    return request.app[SERVICES]
