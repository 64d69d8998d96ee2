"""The monitor's model calls on labelled drafts: confidence, and whether reasons match. They give way to the gate's."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import partial

from monitoring.scorecard.panel import reasons_to_compare
from schemas.errors import BadInput, ModelError
from schemas.gate import Verdict
from schemas.labels import Finding, Item, reason_pair
from schemas.rubrics import Rubric
from schemas.topics import ADMITTED, Topic
from workers.judges.build import build_judge
from workers.judges.confidence import with_confidence
from workers.judges.meta_judge import same_reason
from workers.model.models import Models
from workers.review.live_scorecard import LiveScorecard
from workers.stream.kafka import Kafka, Outgoing
from workers.views.joined import Joined

log = logging.getLogger(__name__)

Job = Callable[[], Awaitable[None]]

_AT_ONCE = 16
_IDS_IN_A_PASS = 200


class SecondOpinions:
    def __init__(self, kafka: Kafka, live: LiveScorecard, rubrics: Mapping[str, Rubric], models: Models) -> None:
        self._live, self._rubrics, self._settings = live, rubrics, live.settings
        self._kafka = kafka
        self._models = models
        self._meta_judge = models.role("meta_judge").in_background()
        self._version, self._seq = 0, live.traffic.view.last_seq("decisions")
        self.measured_up_to = self._seq
        """The `seq` of the last decision whose confidence has been published, or never will be."""
        self._waiting: dict[str, None] = {}
        self._unanswerable: set[object] = set()

    async def work(self) -> None:
        async def worker(jobs: Iterator[Job]) -> None:
            for job in jobs:
                await job()

        while (jobs := await self._live.use(self._jobs)) or self._waiting:
            await asyncio.gather(*map(worker, [iter(jobs)] * _AT_ONCE))
            self.measured_up_to = self._seq
            await self._live.reviews.catch_up()
        self.measured_up_to = self._seq

    def _jobs(self, joined: Joined) -> list[Job]:
        self._waiting |= dict.fromkeys(joined.changed_since(self._version))
        self._version = joined.version
        ids = [self._waiting.popitem()[0] for _ in range(min(_IDS_IN_A_PASS, len(self._waiting)))]
        return [job for item_id in ids for job in self._for_labelled(joined, item_id)] + self._for_traffic(joined)

    def _for_labelled(self, joined: Joined, item_id: str) -> Iterator[Job]:
        pairs: dict[str, tuple[str, tuple[str, str]]] = {}
        for case in joined.scorecard.cases_of(item_id):
            criterion = case.criterion
            described = self._rubrics.get(criterion)
            for verdict in case.verdicts.values():
                if case.item and (rubric := self._rubric_of(verdict)):
                    yield partial(self._measure, rubric, case.item, verdict, labelled=True)
                with_judge, among_raters = reasons_to_compare(case, verdict, described.pass_mark if described else None)
                for pair in with_judge + among_raters:
                    if (name := reason_pair(*pair)) not in case.same_reason and name not in self._unanswerable:
                        pairs[name] = criterion, pair
        yield from (partial(self._compare, item_id, criterion, *pair) for criterion, pair in pairs.values())

    def _for_traffic(self, joined: Joined) -> list[Job]:
        """A share of the new decisions, and of those only the latest if the model is behind."""
        share, after = self._settings.monitor.confidence_share, self._seq
        self._seq = joined.traffic.last_seq("decisions")
        items = map(Item.of, joined.traffic.share_between(after, self._seq, share, _IDS_IN_A_PASS) if share else [])
        return [
            partial(self._measure, rubric, item, verdict, labelled=False)
            for item in items
            if item
            for verdict in item.verdicts
            if (rubric := self._rubric_of(verdict))
        ]

    def _rubric_of(self, verdict: Verdict) -> Rubric | None:
        """The live version, if the confidence is wanted and that version's judge, not a screen, gave the verdict."""
        rubric = self._rubrics.get(verdict.criterion)
        wanted = self._settings.monitor.samples > 1 and verdict.confidence is None and verdict not in self._unanswerable
        same = rubric and (verdict.scored_as, verdict.rubric_version) == (rubric.model, rubric.version)
        return rubric if wanted and same and not verdict.in_place_of else None

    async def _measure(self, rubric: Rubric, item: Item, verdict: Verdict, *, labelled: bool) -> None:
        monitor = self._settings.monitor
        try:
            judge = build_judge(
                rubric.unscreened, self._models, lambda model: model.at(monitor.temperature).in_background()
            )
            measured = await with_confidence(judge, item, verdict, monitor.samples)
        except (ModelError, BadInput) as error:
            log.warning("no confidence for %r on %r: %s", item.item_id, verdict.criterion, error)
            self._unanswerable |= {verdict} if labelled else set()
            return
        measured = measured.model_copy(update={"fingerprint": item.fingerprint})
        if labelled:
            await self._keep(Finding(item_id=item.item_id, verdicts=[measured]))
        else:
            # The time of admission gives it its place in the traffic, however long its revisions took.
            admitted = self._live.traffic.view.admitted(item.item_id)
            headers = [(ADMITTED, b"%d" % admitted)] if admitted else []
            await self._kafka.deliver([Outgoing(Topic.VERDICTS, measured.encode(), item.item_id.encode(), headers)])

    async def _compare(self, item_id: str, criterion: str, one: str, other: str) -> None:
        guideline = self._rubrics[criterion].guideline if criterion in self._rubrics else None
        try:
            same = one == other or (await same_reason(self._meta_judge, guideline, one, other)).same
        except ModelError as error:
            log.warning("the reasons for %r on %r were not compared: %s", item_id, criterion, error)
            self._unanswerable.add(reason_pair(one, other))
            return
        await self._keep(Finding(item_id=item_id, same_reason={reason_pair(one, other): same}))

    async def _keep(self, finding: Finding) -> None:
        # The id may have been erased while the model was answering.
        if self._live.reviews.view.is_under_review(finding.item_id):
            await self._kafka.publish(Topic.ITEMS, finding)
