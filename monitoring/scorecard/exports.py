"""A scorecard as rows that stand alone, and the way back, so that a report on an export equals the live one."""

from collections.abc import Iterable

from monitoring.scorecard.drafts import Draft, Judge
from monitoring.scorecard.report import Options
from monitoring.scorecard.scorecard import Scorecard
from schemas.exported import DraftStatus, ExportedLabel, ExportedVerdict, RubricStatus


def exported(
    scorecard: Scorecard, options: Options, criterion: str | None = None, round: str | None = None
) -> tuple[list[ExportedLabel], list[ExportedVerdict]]:
    """The current labels, of one criterion or round if that is given, and the verdicts on their drafts."""
    labels, verdicts = [], {}
    for label, draft, join in scorecard.resolved():
        if criterion not in (None, label.criterion) or round not in (None, label.round):
            continue
        status = join.mismatch(draft) or _draft_status(scorecard, label.item_id, draft)
        labels.append(ExportedLabel(**dict(label), jurat_draft_status=status))
        for judge, verdict in draft.verdicts.get(label.criterion, {}).items():
            if (draft, label.criterion, judge) not in verdicts:
                verdicts[draft, label.criterion, judge] = ExportedVerdict(
                    **dict(verdict) | {"attempt": draft.attempt, "fingerprint": draft.fingerprint},
                    jurat_rubric_status=_rubric_status(options, label.criterion, judge),
                    jurat_rubric_pass_mark=options.pass_marks.get(label.criterion, {}).get(judge[1] or 0),
                    jurat_same_reason=join.records.same_reason or None,
                )
    return labels, list(verdicts.values())


def _draft_status(scorecard: Scorecard, item_id: str, draft: Draft) -> DraftStatus:
    in_figures = any(case.fingerprint == draft.fingerprint for case in scorecard.cases_of(item_id))
    if draft.written and not in_figures:
        return "written"
    return "served" if draft.served else "not_served"


def _rubric_status(options: Options, criterion: str, judge: Judge) -> RubricStatus | None:
    if (criterion, judge) in options.retired:
        return "continued" if judge in options.unanswered.get(criterion, ()) else "retired"
    return "live" if judge == options.live.get(criterion) else None


def options_of(verdicts: Iterable[ExportedVerdict], scorecard: Scorecard) -> Options:
    """What exported verdicts say of the gate's judges."""
    live: dict[str, Judge] = {}
    retired: set[tuple[str, Judge]] = set()
    unanswered: dict[str, list[Judge]] = {}
    pass_marks: dict[str, dict[int, int]] = {}
    versions = {
        (each.rubric_version, each.criterion, each.scored_as): each
        for each in verdicts
        if each.rubric_version and (each.jurat_rubric_status or each.jurat_rubric_pass_mark is not None)
    }
    for (version, criterion, model), verdict in sorted(versions.items()):
        if verdict.jurat_rubric_status == "live":
            live[criterion] = model, version
        elif verdict.jurat_rubric_status:
            retired.add((criterion, (model, version)))
        if verdict.jurat_rubric_status in ("live", "continued"):
            unanswered.setdefault(criterion, []).append((model, version))
        # Earlier pass marks are read beside the present one, which only the settings give.
        if verdict.jurat_rubric_pass_mark is not None and criterion in scorecard.criteria:
            pass_marks.setdefault(criterion, {})[version] = verdict.jurat_rubric_pass_mark
    return Options(order="rows", live=live, retired=retired, unanswered=unanswered, pass_marks=pass_marks)
