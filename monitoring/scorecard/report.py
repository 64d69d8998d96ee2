"""Working out the report from a scorecard."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from monitoring.scorecard import judges, raters
from monitoring.scorecard.band import bands
from monitoring.scorecard.conclusion import conclude
from monitoring.scorecard.drift import Drift, find_drift
from monitoring.scorecard.outcomes import bad_served, gate_report
from monitoring.scorecard.panel import Answers, Panel
from monitoring.scorecard.report_types import (
    BestJudge,
    CriterionReport,
    DriftEpisode,
    DriftState,
    Humans,
    JudgePair,
    JudgeReport,
    LiveJudge,
    Order,
    PanelAgreement,
    Report,
    Scores,
)
from monitoring.scorecard.scorecard import Judge, Scorecard
from monitoring.scorecard.unmatched import unmatched_labels
from monitoring.statistics.agreement import Level, kappa_lead
from monitoring.statistics.calibration import reliability, thresholds
from monitoring.statistics.estimate import Bools, Estimate, share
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
    order: Order = "arrival"
    """Drift and `last` read the labels in their order, but a conclusion does so only if it is that of arrival."""
    live: Mapping[str, Judge] = field(default_factory=dict)
    """By criterion, what judges it in the gate."""
    retired: Collection[tuple[str, Judge]] = ()
    """By criterion, the gate's judges whose model or rubric was replaced or rolled back."""
    approved: Mapping[tuple[str, Judge], Mapping[str, Estimate]] = field(default_factory=dict)
    """Specificity and recall at approval, by criterion and judge."""
    pass_marks: Mapping[str, Mapping[int, int]] = field(default_factory=dict)
    """By criterion and rubric version, so that a new pass mark rescores no earlier draft."""
    unanswered: Mapping[str, Sequence[Judge]] = field(default_factory=dict)
    """By criterion, the live judge and the earlier versions that differ from it by no change that answers drift."""

    def tested_with(self, criterion: str, judge: Judge) -> Sequence[Judge]:
        """The versions whose labels are tested for drift as one with this judge's, oldest first."""
        unanswered = self.unanswered.get(criterion, ())
        return unanswered if judge in unanswered else [judge]


def panel_of(scorecard: Scorecard, criterion: str, options: Options | None = None) -> Panel:
    options, described = options or Options(), scorecard.criteria.get(criterion)
    pass_mark = described.pass_mark if described and options.pass_mark is None else options.pass_mark
    earlier = options.pass_marks.get(criterion) if options.pass_mark is None else None
    cases = scorecard.cases(criterion)[-(options.last or 0) :]
    return Panel(cases, pass_mark, nominal=options.level == "nominal", earlier=earlier)


def drift_of(
    scorecard: Scorecard, panel: Panel, criterion: str, judge: Judge, options: Options
) -> tuple[Answers, Drift]:
    versions = options.tested_with(criterion, judge)
    answers = panel.answers(*versions)
    return answers, find_drift(scorecard, panel, answers, options.approved.get((criterion, versions[0])))


def recent_panels(scorecard: Scorecard, options: Options) -> dict[str, Panel]:
    """Each criterion's latest window. Months of sound labels would hide a bad week."""
    window = scorecard.settings.window
    recent = replace(options, last=min(options.last or window, window))
    return {criterion: panel_of(scorecard, criterion, recent) for criterion in scorecard.labelled_criteria()}


def headline_judges(panel: Panel, criterion: str, options: Options) -> list[Judge]:
    """Each model once, with its highest rubric version: one that is not retired, if any such has labels."""
    current = [judge for judge in panel.judges if (criterion, judge) not in options.retired]
    unanswered = [judge for judge in options.unanswered.get(criterion, ()) if judge in panel.judges]
    return list({judge[0]: judge for judge in panel.judges + unanswered + current}.values())


def gating(scorecard: Scorecard, panels: Mapping[str, Panel]) -> dict[str, Panel]:
    """The criteria on which a fail makes a text bad."""
    optional = {name for name, criterion in scorecard.criteria.items() if not criterion.required}
    return {name: panel for name, panel in panels.items() if panel.has_classes and name not in optional}


def report(scorecard: Scorecard, tallies: Iterable[Tally] = (), options: Options | None = None) -> Report:
    options, criteria, panels = options or Options(), {}, {}
    by_judge: defaultdict[str, dict[str, Answers]] = defaultdict(dict)
    for name in scorecard.labelled_criteria():
        section = _Section(scorecard, name, options)
        criteria[name], panels[name] = section.report(), section.panel
        for (judge, _), answers in section.answers.items():
            by_judge[judge][name] = answers
    recent = bad_served(gating(scorecard, recent_panels(scorecard, options)), {}).overall
    return Report(
        order=options.order,
        live={name: _live_judge(judge, panels.get(name)) for name, judge in sorted(options.live.items())},
        criteria=criteria,
        bad_served=bad_served(gating(scorecard, panels), by_judge).model_copy(update={"recent": recent}),
        unmatched_labels=unmatched_labels(scorecard.unmatched(), scorecard.off_scale()),
        **dict(gate_report(tallies)),
    )


def _live_judge(judge: Judge, panel: Panel | None) -> LiveJudge:
    labelled = sum(judge in case.verdicts for case in panel.cases) if panel else 0
    return LiveJudge(judge=judge[0], rubric_version=judge[1], labelled=labelled)


class _Section:
    """One criterion's part of the report."""

    def __init__(self, scorecard: Scorecard, criterion: str, options: Options) -> None:
        self.scorecard, self.criterion, self.options = scorecard, criterion, options
        self.panel = panel = panel_of(scorecard, criterion, options)
        self.answers = {judge: panel.answers(judge) for judge in headline_judges(panel, criterion, options)}
        self.everything = panel.size > 0
        named = [(name, number) for number, name in enumerate(panel.round_names) if name is not None]
        if options.order == "rows":
            # Shorter names first, so that round-9 comes before round-10.
            named.sort(key=lambda each: (len(each[0]), each[0]))
        self.rounds = {name: panel.rounds == number for name, number in named[-_MOST_ROUNDS:]}
        self.slices = self._slices()

    def _slices(self) -> dict[str, Bools]:
        panel, window = self.panel, self.scorecard.settings.window
        slices = {"new": panel.new} if panel.new.any() else {}
        if len(panel.cases) > window:
            slices["recent"] = np.arange(len(panel.cases)) >= len(panel.cases) - window
        generators = [case.generator for case in panel.cases]
        for name in sorted(name for name, _ in Counter(sorted(filter(None, generators))).most_common(_MOST_GENERATORS)):
            slices[f"generator:{name}"] = np.array([generator == name for generator in generators])
        return slices

    def report(self) -> CriterionReport:
        panel, answers = self.panel, self.answers
        return CriterionReport(
            scale=self.options.level if panel.numbered else "pass_fail",
            items=int(self.everything.sum()),
            labels=len(panel.label_case),
            tied=int((self.everything & (panel.majority < 0)).sum()),
            ignored=panel.ignored,
            weighted=bool(np.ptp(panel.weights) > 0),
            humans=self._humans(),
            judges={judge[0]: self._judge(judge, own) for judge, own in answers.items()},
            best_judge=self._best(),
            judge_pairs=[
                JudgePair(judges=[one[0], other[0]], **raters.pair(panel, answers[one].marks, answers[other].marks))
                for one, other in combinations(list(answers)[:_MOST_PAIRED_JUDGES], 2)
            ],
        )

    def _humans(self) -> Humans:
        panel = self.panel

        def agreement(rows: Bools) -> PanelAgreement:
            return PanelAgreement(**raters.panel_figures(panel, rows, self.options.level))

        return Humans(
            raters=len(panel.raters),
            fail_rate=share(panel.fails[panel.decided], panel.weights[panel.decided]),
            **dict(agreement(self.everything)),
            pairs=raters.rater_pairs(panel),
            against_the_rest=raters.against_the_rest(panel),
            slices={name: agreement(rows) for name, rows in self.slices.items()},
            rounds={name: agreement(rows) for name, rows in self.rounds.items()},
        )

    def _best(self) -> BestJudge | None:
        panel, marks = self.panel, {judge: answers.marks for (judge, _), answers in self.answers.items()}
        kappas = {judge: raters.pair(panel, own, panel.majority)["cohen_kappa"].value for judge, own in marks.items()}
        ranked = sorted((-kappa, judge) for judge, kappa in kappas.items() if kappa is not None)
        if len(ranked) < 2:
            return None
        (_, best), (_, second) = ranked[:2]
        lead = kappa_lead(marks[best], marks[second], panel.majority, panel.weights, len(panel.marks))
        return None if lead.value is None else BestJudge(judge=best, next=second, lead=lead)

    def _judge(self, judge: Judge, answers: Answers) -> JudgeReport:
        panel, judged = self.panel, (answers.marks >= 0) & self.everything
        _, drift = drift_of(self.scorecard, panel, self.criterion, judge, self.options)
        concluded = conclude(panel, answers, drift if self.options.order == "arrival" else None)
        overall, confidences = self._scores(answers, self.everything), judges.confidences(panel, answers, judged)
        slices = {name: self._scores(answers, rows) for name, rows in self.slices.items() if judged[rows].any()}
        return JudgeReport(
            rubric_version=judge[1],
            retired=(self.criterion, judge) in self.options.retired,
            **concluded._asdict(),
            **dict(overall),
            items=int((judged & (panel.majority >= 0)).sum()),
            tied=int((judged & (panel.majority < 0)).sum()),
            confusion=judges.confusion(panel, answers),
            reliability=reliability(*confidences),
            thresholds=thresholds(*confidences),
            drift=_drift_state(drift, below_band=overall.below_band or ("new" in slices and slices["new"].below_band)),
            kappa_with_a_rater=raters.kappa_with_a_rater(panel, answers.marks),
            against_raters=raters.against_raters(panel, answers.marks),
            slices=slices,
            rounds={name: self._scores(answers, rows) for name, rows in self.rounds.items() if judged[rows].any()},
            versions={
                str(other[1]): overall if other == judge else self._scores(panel.answers(other), self.everything)
                for other in panel.judges
                if other[0] == judge[0] and other[1] is not None
            },
        )

    def _scores(self, answers: Answers, rows: Bools) -> Scores:
        found = bands(self.panel, answers, rows)
        below = any(band.below for band in found.values())
        return Scores(**judges.figures(self.panel, answers, rows), band=found, below_band=below)


def _drift_state(drift: Drift, below_band: bool) -> DriftState:
    episodes = [
        DriftEpisode(
            metric=episode.test.metric,
            slice=episode.test.slice,
            rule=episode.test.rule,
            began_at_item=episode.began + 1,
            ended_at_item=episode.ended and episode.ended + 1,
        )
        for episode in drift.episodes
    ]
    return DriftState(
        drifted=bool(episodes), active=drift.active, below_band=below_band, rule=drift.rule, episodes=episodes
    )
