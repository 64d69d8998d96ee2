"""What the gate's model calls have cost in this process, and what screens have saved."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from prometheus_client import REGISTRY
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from schemas.gate import RULES_JUDGE, Attempt
from schemas.status import SpendReport
from workers.model.usage import Usage

# Every command loads this module, and the model's client is slow to load.
if TYPE_CHECKING:
    from workers.model.client import Model


def metered(usage: Usage) -> "Callable[[Model], Model]":
    return lambda model: replace(model, usage=usage)


@dataclass
class CriterionSpending:
    judge: Usage = field(default_factory=Usage)
    screens: Usage = field(default_factory=Usage)
    judged: int = 0
    spared: int = 0

    @property
    def saved(self) -> float:
        """A verdict that was spared is taken to cost what the judge's own have cost on average."""
        return self.spared * self.judge.cost / max(1, self.judged) - self.screens.cost


class Spending:
    """Tuning and monitoring are not counted."""

    def __init__(self) -> None:
        self.criteria: defaultdict[str, CriterionSpending] = defaultdict(CriterionSpending)
        self.reviser = Usage()
        self.first_drafts = self.revisions_judged = self.revisions_written = 0

    def count(self, draft: Attempt) -> None:
        self.first_drafts += not draft.attempt
        self.revisions_judged += bool(draft.attempt)
        for verdict in draft.verdicts:
            if verdict.in_place_of:
                self.criteria[verdict.criterion].spared += 1
            elif verdict.judge != RULES_JUDGE:
                self.criteria[verdict.criterion].judged += 1

    def report(self) -> SpendReport:
        criteria = self.criteria.values()
        return SpendReport(
            first_drafts=self.first_drafts,
            revisions_judged=self.revisions_judged,
            revisions_written=self.revisions_written,
            judged=sum(each.judged for each in criteria),
            spared=sum(each.spared for each in criteria),
            judging_cost=sum(each.judge.cost + each.screens.cost for each in criteria),
            revising_cost=self.reviser.cost,
            saved=sum(each.saved for each in criteria),
        )


class _Exported(Collector):
    """Reads the running totals when scraped, which costs a draft nothing."""

    def __init__(self) -> None:
        self.spending = Spending()

    def collect(self) -> Iterator[CounterMetricFamily]:
        spending, labels = self.spending, ["criterion", "by"]
        yield CounterMetricFamily("jurat_first_drafts", "Explanations that were judged", spending.first_drafts)
        verdicts = CounterMetricFamily("jurat_verdicts", "Verdicts, by the judge or by screens", labels=labels)
        cost = CounterMetricFamily("jurat_gate_cost", "Money spent by the judge, screens or reviser", labels=labels)
        cost.add_metric(["", "reviser"], spending.reviser.cost)
        for name, each in spending.criteria.items():
            for by, count, usage in (("judge", each.judged, each.judge), ("screens", each.spared, each.screens)):
                verdicts.add_metric([name, by], count)
                cost.add_metric([name, by], usage.cost)
        yield from (verdicts, cost)


EXPORTED = _Exported()
REGISTRY.register(EXPORTED)
