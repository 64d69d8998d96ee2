"""A scorecard from files."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from itertools import chain
from pathlib import Path
from typing import Annotated

from jurat.cli.label_options import LabelOptions
from jurat.cli.options import about, column_option, option_group, whole
from jurat.files import layout_of, read_rows, record_reader
from jurat.files.labels import DEFAULT_CRITERION, MarkFile, read_items
from jurat.files.layout import quoted
from jurat.files.marks import Vocabulary
from jurat.files.source import short_names
from monitoring.scorecard.drafts import NOW, Reference, plain_text
from monitoring.scorecard.exports import options_of
from monitoring.scorecard.scorecard import Scorecard
from schemas.errors import BadInput
from schemas.exported import ExportedLabel, ExportedVerdict
from schemas.gate import Decision, Tally, Verdict, fingerprint
from schemas.labels import Finding, Item, Label
from schemas.settings import Settings

log = logging.getLogger(__name__)


@option_group
class FileOptions(LabelOptions):
    labels: Annotated[str | None, about("FILE", "people's labels: a row for each, or a column for each rater")] = None
    judgments: Annotated[tuple[str, ...], about("FILE", "judges' verdicts; repeatable")] = ()
    decisions: Annotated[str | None, about("FILE", "the output of `jurat judge`, for its verdicts and outcomes")] = None
    items: Annotated[str | None, about("FILE", "the texts; with no --labels, this sheet holds the labels too")] = None
    pass_mark: Annotated[int | None, whole("the lowest integer label that passes")] = None
    judgment_columns: Annotated[Mapping[str, str], column_option("--judgment-column", " of --judgments")] = field(
        default_factory=dict
    )
    item_columns: Annotated[Mapping[str, str], column_option("--item-column", " of --items")] = field(
        default_factory=dict
    )


class Files:
    """Everything that the command's files hold, read before any model is paid."""

    def __init__(self, options: FileOptions, settings: Settings) -> None:
        self.scorecard = Scorecard(settings.criteria, settings.monitor)
        items: dict[str, Item] = {}
        self.tallies: list[Tally] = []
        scales = [criterion.pass_mark for criterion in settings.criteria.values() if criterion.pass_mark is not None]
        vocabulary = Vocabulary(
            settings.criteria, next(iter(scales), None) if options.pass_mark is None else options.pass_mark
        )
        path = options.labels or options.items
        assert path, "with no file, the report is of the installation"
        sheet = options.label_file(path, list(settings.criteria), vocabulary, ExportedLabel)
        labels = list(sheet)
        if not labels:
            raise BadInput(f"{path} holds no labels")
        self.marks, criteria = vocabulary.marks, list(vocabulary.marks)
        if options.items:
            same_sheet = {
                _ITEM_FIELDS[name]: header for name, header in options.columns.items() if name in _ITEM_FIELDS
            }
            keys = {name: header for name, header in options.columns.items() if "." in name}
            columns = keys | (same_sheet if path == options.items else {}) | dict(options.item_columns)
            withheld = [*sheet.mark_columns, *options.columns.values()]
            items = {item.item_id: item for item in read_items(options.items, columns, withhold=withheld)}
            labels = [_with_text(label, items.get(label.item_id)) for label in labels]
        if options.decisions:
            self.tallies = self._add_decisions(_read_decisions(options.decisions), {label.item_id for label in labels})
        for item in items.values():
            # A decision on the same text is the same draft, and knows its context better.
            if not self.scorecard.join(item.item_id).drafts.find(Reference(text=plain_text(item.text)), NOW).copies:
                self.scorecard.add_item(item)
        verdicts = {
            judgments: list(
                MarkFile(
                    ExportedVerdict,
                    judgments,
                    options.judgment_columns,
                    also=options.columns,
                    criterion=options.criterion,
                    otherwise=criteria[0] if len(criteria) == 1 else None,
                    unnamed=name,
                    taken=sheet.mark_columns if Path(judgments).resolve() == Path(path).resolve() else (),
                    vocabulary=vocabulary,
                )
            )
            for judgments, name in zip(options.judgments, short_names(options.judgments), strict=True)
        }
        judged = {verdict.criterion for own in verdicts.values() for verdict in own}
        if criteria == [DEFAULT_CRITERION] and sheet.guessed_criterion and len(judged) == 1:
            labels = _about(judged.pop(), labels, vocabulary)
        for own in verdicts.values():
            for verdict in own:
                self.scorecard.add_verdict(verdict)
                if answers := verdict.jurat_same_reason:
                    self.scorecard.add_finding(Finding(item_id=verdict.item_id, same_reason=answers))
        self.options = options_of(chain.from_iterable(verdicts.values()), self.scorecard)
        self.scorecard.only_labels = not (options.items or options.decisions or options.judgments)
        self.scorecard.add_labels_of_file(labels, options.draft)
        for judgments, own in verdicts.items():
            self._check_verdicts(own, judgments)
        if options.pass_mark is None and not scales and any(marks == {0, 1} for marks in vocabulary.marks.values()):
            log.warning("0 and 1 are read as points on a scale; if 1 is a pass, add --pass-mark 1")

    def _check_verdicts(self, verdicts: Sequence[Verdict], path: str) -> None:
        if not verdicts:
            raise BadInput(f"{path} holds no verdicts")
        drafts = [
            (case.item_id, name, case.attempt)
            for name in self.scorecard.labelled_criteria()
            for case in self.scorecard.cases(name)
        ]
        if drafts and set(drafts).isdisjoint((one.item_id, one.criterion, one.attempt) for one in verdicts):
            judged = quoted([f"{verdict.item_id} on {verdict.criterion}" for verdict in verdicts[:3]])
            labelled = quoted([f"{item_id} on {name}" for item_id, name, _ in drafts[:3]])
            raise BadInput(
                f"{path}: no verdict is on a labelled draft, so the ids, criteria or attempts must differ; "
                f"it begins {judged}, and the labels {labelled}"
            )

    def _add_decisions(self, decisions: Iterable[Decision], labelled: set[str]) -> list[Tally]:
        ends = {}
        for decision in decisions:
            submission = (decision.id, fingerprint(decision.attempts[0].text, decision.context))
            ends[submission] = (decision.generator, decision.outcome, len(decision.attempts))
            drafts = decision.attempts if decision.id in labelled else ()
            for item in filter(None, (Item.of(decision, draft.attempt) for draft in drafts)):
                self.scorecard.add_item(item)
        return [Tally(*end, count) for end, count in Counter(ends.values()).items()]


_ITEM_FIELDS = {"item_id": "id", "text": "text", "generator": "generator"}


def _with_text(label: Label, item: Item | None) -> Label:
    """A label that names no draft is about the text that came with it."""
    named = label.text or label.fingerprint or label.attempt is not None
    return label if named or not item else label.model_copy(update={"text": item.text})


def _about(criterion: str, labels: list[Label], vocabulary: Vocabulary) -> list[Label]:
    """A sheet that names no criterion is about the only one that was judged."""
    for mark in list(vocabulary.marks[DEFAULT_CRITERION]):
        vocabulary.check(criterion, mark)
    return [label.model_copy(update={"criterion": criterion}) for label in labels]


def _read_decisions(path: str) -> Iterator[Decision]:
    """As `jurat judge` prints them. Its errors count in no figure."""
    read = record_reader(Decision)
    return (read(row) for row in read_rows(path, layout_of(Decision)) if "error" not in row.fields)
