"""The scorecard's figures as plain JSON. docs/statistics.md describes the shape."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from monitoring.scorecard import judges, raters
from monitoring.scorecard.band import bands
from monitoring.scorecard.drift import find_drift
from monitoring.scorecard.outcomes import bad_served, outcome_figures
from monitoring.scorecard.panel import Answers, Panel
from monitoring.scorecard.scorecard import Judge, Scorecard
from monitoring.statistics.agreement import Level, kappa_lead, pair_figures
from monitoring.statistics.estimate import Bools, Estimate, Ints, share
from schemas.gate import Tally

_MOST_ROUNDS = 104
_MOST_GENERATORS = 50
_MOST_PAIRED_JUDGES = 12


@dataclass(frozen=True)
class Options:
    level: Level = "ordinal"
    """What kind of scale integer labels are on."""
    pass_mark: int | None = None
    """For scales that the settings do not describe."""
    last: int | None = None
    """Only each criterion's latest cases."""
    retired: Collection[tuple[str, Judge]] = ()
    """By criterion, the gate's judges whose model or rubric was replaced or rolled back."""
    approved: Mapping[tuple[str, Judge], Mapping[str, Estimate]] = field(default_factory=dict)
    """Specificity and recall at approval, by criterion and judge."""


def panel_of(scorecard: Scorecard, criterion: str, options: Options | None = None) -> Panel:
    options, described = options or Options(), scorecard.criteria.get(criterion)
    pass_mark = described.pass_mark if described and options.pass_mark is None else options.pass_mark
    return Panel(scorecard.cases(criterion)[-(options.last or 0) :], pass_mark, nominal=options.level == "nominal")


def recent_panels(scorecard: Scorecard, options: Options) -> dict[str, Panel]:
    """Each criterion's latest window. Months of sound labels would hide a bad week."""
    window = scorecard.settings.window
    recent = replace(options, last=min(options.last or window, window))
    return {criterion: panel_of(scorecard, criterion, recent) for criterion in scorecard.labelled_criteria()}


def headline_judges(panel: Panel, criterion: str, options: Options) -> list[Judge]:
    """Each model once, with its highest rubric version: one that is not retired, if any such has labels."""
    current = [judge for judge in panel.judges if (criterion, judge) not in options.retired]
    return list({judge[0]: judge for judge in panel.judges + current}.values())


def gating(scorecard: Scorecard, panels: Mapping[str, Panel]) -> dict[str, Panel]:
    """The criteria on which a fail makes a text bad."""
    optional = {name for name, criterion in scorecard.criteria.items() if not criterion.required}
    return {name: panel for name, panel in panels.items() if panel.has_classes and name not in optional}


def report(scorecard: Scorecard, tallies: Iterable[Tally] = (), options: Options | None = None) -> dict[str, Any]:
    options, criteria, panels = options or Options(), {}, {}
    by_judge: defaultdict[str, dict[str, Answers]] = defaultdict(dict)
    for name in scorecard.labelled_criteria():
        section = _Section(scorecard, name, options)
        criteria[name], panels[name] = section.json(), section.panel
        for (judge, _), answers in section.answers.items():
            by_judge[judge][name] = answers
    served = bad_served(gating(scorecard, panels), by_judge)
    served["recent"] = bad_served(gating(scorecard, recent_panels(scorecard, options)), {})["overall"]
    whole = {"format_version": 1, "criteria": criteria, "bad_served": served}
    return dict(_plain(whole)) | outcome_report(tallies)


def outcome_report(tallies: Iterable[Tally]) -> dict[str, Any]:
    """The part of the report that needs no labels."""
    return dict(_plain(outcome_figures(tallies)))


class _Section:
    """One criterion's part of the report."""

    def __init__(self, scorecard: Scorecard, criterion: str, options: Options) -> None:
        self.scorecard, self.criterion, self.options = scorecard, criterion, options
        self.panel = panel = panel_of(scorecard, criterion, options)
        self.answers = {judge: panel.answers(judge) for judge in headline_judges(panel, criterion, options)}
        self.everything = panel.size > 0
        named = [(name, number) for number, name in enumerate(panel.round_names) if name is not None]
        self.rounds = {name: panel.rounds == number for name, number in named[-_MOST_ROUNDS:]}
        self.slices = self._slices()

    def _slices(self) -> dict[str, Bools]:
        panel, window = self.panel, self.scorecard.settings.window
        slices = {"new": panel.new} if panel.new.any() else {}
        if len(panel.cases) > window:
            slices["recent"] = np.arange(len(panel.cases)) >= len(panel.cases) - window
        generators = [case.generator for case in panel.cases]
        for name in sorted(name for name, _ in Counter(filter(None, generators)).most_common(_MOST_GENERATORS)):
            slices[f"generator:{name}"] = np.array([generator == name for generator in generators])
        return slices

    def json(self) -> dict[str, Any]:
        panel = self.panel

        def people(rows: Bools) -> dict[str, Estimate]:
            return raters.panel_figures(panel, rows, self.options.level)

        return {
            "scale": self.options.level if panel.numbered else "pass_fail",
            "items": int(self.everything.sum()),
            "labels": len(panel.label_case),
            "tied": int((self.everything & (panel.majority < 0)).sum()),
            "ignored": panel.ignored,
            "weighted": bool(np.ptp(panel.weights) > 0),
            "humans": {
                "raters": len(panel.raters),
                "fail_rate": share(panel.fails[panel.decided], panel.weights[panel.decided]),
                **people(self.everything),
                "pairs": raters.rater_pairs(panel),
                "against_the_rest": raters.against_the_rest(panel),
                "slices": {name: people(rows) for name, rows in self.slices.items()},
                "rounds": {name: people(rows) for name, rows in self.rounds.items()},
            },
            "judges": {judge[0]: self._judge(judge, answers) for judge, answers in self.answers.items()},
            "best_judge": self._best(),
            "judge_pairs": [
                {"judges": [one[0], other[0]]} | self._pair(self.answers[one].marks, self.answers[other].marks)
                for one, other in combinations(list(self.answers)[:_MOST_PAIRED_JUDGES], 2)
            ],
        }

    def _best(self) -> dict[str, Any] | None:
        """The judge with the highest kappa, and its lead over the next."""
        panel, marks = self.panel, {judge: answers.marks for (judge, _), answers in self.answers.items()}
        kappas = {judge: self._pair(own, panel.majority)["cohen_kappa"].value for judge, own in marks.items()}
        ranked = sorted((-kappa, judge) for judge, kappa in kappas.items() if kappa is not None)
        if len(ranked) < 2:
            return None
        (_, best), (_, second) = ranked[:2]
        lead = kappa_lead(marks[best], marks[second], panel.majority, panel.weights, len(panel.marks))
        return None if lead.value is None else {"judge": best, "next": second, "lead": lead}

    def _judge(self, judge: Judge, answers: Answers) -> dict[str, Any]:
        panel, judged = self.panel, answers.marks >= 0
        drift = find_drift(self.scorecard, panel, answers, self.options.approved.get((self.criterion, judge)))
        gaps = judges.shortfalls(panel, answers, drift.since_recovery(len(panel.cases)))
        conclusion, summary = judges.conclude(gaps, drift)
        if panel.unseen[judged].any():
            summary += (
                " Its specificity is understated: some drafts that it failed were revised, and no labelled draft "
                'stands for them. Review rounds with review.drafts = "all" include such drafts.'
            )
        overall = self._scored(answers, self.everything)
        slices = {name: self._scored(answers, rows) for name, rows in self.slices.items() if judged[rows].any()}
        return {
            "rubric_version": judge[1],
            "conclusion": conclusion,
            "summary": summary,
            **overall,
            **judges.details(panel, answers),
            "shortfall": gaps,
            "drift": {
                "drifted": bool(drift.episodes),
                "active": drift.active,
                "below_band": overall["below_band"] or slices.get("new", {}).get("below_band", False),
                "rule": drift.rule,
                "episodes": [
                    {"metric": e.test.metric, "slice": e.test.slice, "rule": e.test.rule}
                    | {"began_at_item": e.began + 1, "ended_at_item": e.ended and e.ended + 1}
                    for e in drift.episodes
                ],
            },
            **raters.against_raters(panel, answers.marks),
            "slices": slices,
            "rounds": {name: self._scored(answers, rows) for name, rows in self.rounds.items() if judged[rows].any()},
            "versions": {
                str(other[1]): overall if other == judge else self._scored(panel.answers(other), self.everything)
                for other in panel.judges
                if other[0] == judge[0] and other[1] is not None
            },
        }

    def _scored(self, answers: Answers, rows: Bools) -> dict[str, Any]:
        found = bands(self.panel, answers, rows)
        return judges.figures(self.panel, answers, rows) | {
            "band": {metric: band._asdict() for metric, band in found.items()},
            "below_band": any(band.below for band in found.values()),
        }

    def _pair(self, one: Ints, other: Ints) -> dict[str, Estimate]:
        return pair_figures(one, other, self.panel.weights, self.panel.points, self.panel.ordered)


def _plain(value: Any) -> Any:
    if isinstance(value, Estimate):
        return value.json()
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return [_plain(inner) for inner in value] if isinstance(value, list) else value
