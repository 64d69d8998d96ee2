"""What the gate did, and how much bad text it let through."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import get_args

import numpy as np

from monitoring.scorecard.panel import Answers, Panel
from monitoring.scorecard.report_types import BadServed, GateReport, OutcomeCounts
from monitoring.statistics.estimate import Estimate, proportion, share
from schemas.gate import Outcome, Tally

UNNAMED = "(unnamed)"


def gate_report(tallies: Iterable[Tally]) -> GateReport:
    outcomes: Counter[str] = Counter()
    by_generator: defaultdict[str, list[Tally]] = defaultdict(list)
    for tally in tallies:
        outcomes[tally.outcome] += tally.count
        by_generator[tally.generator or UNNAMED].append(tally)
    return GateReport(
        outcomes=OutcomeCounts(**{name: outcomes[name] for name in get_args(Outcome)}, total=outcomes.total()),
        outcome_shares={name: proportion(outcomes[name], outcomes.total()) for name in get_args(Outcome)},
        pass_rate_by_attempt={name: _pass_rates(own) for name, own in sorted(by_generator.items())},
    )


def _pass_rates(tallies: list[Tally]) -> list[Estimate]:
    """The share that had passed by each attempt."""
    total, passed = sum(tally.count for tally in tallies), [t for t in tallies if t.outcome != "dropped"]
    return [
        proportion(sum(tally.count for tally in passed if tally.attempts <= drafts), total)
        for drafts in range(1, max(tally.attempts for tally in tallies) + 1)
    ]


def bad_served(panels: Mapping[str, Panel], judges: Mapping[str, Mapping[str, Answers]]) -> BadServed:
    """The share of served drafts that people fail: on any of these criteria, and on each.

    `judges` has each judge's answers by criterion, and gives the same for what that judge alone would have served.
    A draft counts as bad if a majority fails it on any criterion, and as good if every panel that it has passes it.
    """
    drafts: dict[tuple[str, int, str | None], int] = {}
    rows = {
        name: np.array(
            [drafts.setdefault((case.item_id, case.attempt, case.fingerprint), len(drafts)) for case in panel.cases],
            dtype=int,
        )
        for name, panel in panels.items()
    }
    weights, (served, bad, tied) = np.ones(len(drafts)), np.zeros((3, len(drafts)), dtype=bool)
    by_criterion = {}
    for name, panel in panels.items():
        own = np.array([case.served for case in panel.cases], dtype=bool)
        weights[rows[name]] = panel.weights
        served[rows[name]] |= own
        bad[rows[name]] |= panel.fails
        tied[rows[name]] |= ~panel.decided
        by_criterion[name] = share(panel.fails[own & panel.decided], panel.weights[own & panel.decided])
    known, by_judge = bad | ~tied, {}
    for judge, answers in judges.items():
        judged, stopped = np.zeros((2, len(drafts)), dtype=bool)
        for name in answers.keys() & panels.keys():
            marks = answers[name].marks
            judged[rows[name]] |= marks >= 0
            stopped[rows[name]] |= (marks >= 0) & panels[name].failing(marks)
        passed = judged & ~stopped & known
        by_judge[judge] = share(bad[passed], weights[passed])
    return BadServed(
        overall=share(bad[served & known], weights[served & known]), criteria=by_criterion, by_judge=by_judge
    )
