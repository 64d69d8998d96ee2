"""One criterion's cases as arrays: what the raters said, and what each judge said of the same drafts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from monitoring.scorecard.scorecard import Case, Judge
from monitoring.statistics.estimate import Bools, Floats, Ints
from schemas.gate import Verdict
from schemas.labels import reason_pair
from schemas.limits import LARGEST_POINT, MOST_NAMES, MOST_POINTS
from schemas.record import Mark

_RATIONALES = 3
"""How many of a case's rationales are compared, with the judge's reason and with each other."""


def majority(marks: Iterable[Mark]) -> Mark | None:
    """The commonest mark, or None on a tie."""
    top = Counter(marks).most_common(2)
    return top[0][0] if len(top) == 1 or (top and top[0][1] > top[1][1]) else None


def commonest(counts: Ints) -> Ints:
    """`majority` for each row of counts: the column, or −1."""
    most = counts.max(1, keepdims=True)
    return np.where(((counts == most).sum(1) == 1) & (most[:, 0] > 0), counts.argmax(1), -1)


def is_fail(mark: Mark, pass_mark: int | None) -> bool:
    return mark == "fail" if isinstance(mark, str) else pass_mark is not None and mark < pass_mark


def reasons_to_compare(
    case: Case, verdict: Verdict, pass_mark: int | None
) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """Where judge and raters failed a draft: the judge's reason with each rationale, and the rationales in pairs."""
    # Screens, and a judge that gives a probability, do not reason in words of their own.
    if (
        verdict.in_place_of
        or verdict.probability is not None
        or not (verdict.reason and is_fail(verdict.label, pass_mark))
    ):
        return [], []
    failed = [label for _, label in sorted(case.labels.items()) if is_fail(label.label, pass_mark)]
    rationales = [label.rationale for label in failed if label.rationale][:_RATIONALES]
    return [(verdict.reason, rationale) for rationale in rationales], list(combinations(rationales, 2))


class Answers(NamedTuple):
    """A judge's, by case: −1 or NaN where there is none."""

    marks: Ints
    confidence: Floats
    matches: Floats
    """The share of the raters' rationales that say the same as the judge's reason."""
    raters_match: Floats
    """The share of pairs of those rationales that say the same as each other."""


class Panel:
    """The raters' labels decide whether this is pass and fail or a scale. Marks of the other kind are `ignored`.

    With a pass mark, numbers can stand for pass and fail, and do so where most labels or most verdicts are words.
    """

    def __init__(
        self,
        cases: Sequence[Case],
        pass_mark: int | None = None,
        *,
        nominal: bool = False,
        earlier: Mapping[int, int] | None = None,
    ) -> None:
        """`earlier` has the pass marks of rubric versions. A draft keeps the one that the gate judged it by."""
        self.cases, earlier = cases, earlier or {}
        self._pass_marks = (
            [
                next((earlier[number] for _, number in case.verdicts if number and number in earlier), pass_mark)
                for case in cases
            ]
            if earlier
            else [pass_mark] * len(cases)
        )
        said = [(row, rater, label.label) for row, case in enumerate(cases) for rater, label in case.labels.items()]
        of_raters = Counter(mark for _, _, mark in said)
        of_judges = Counter(verdict.label for case in cases for verdict in case.verdicts.values())
        # Earlier pass marks with no present one mean that a scale has become pass and fail.
        self.numbered = _mostly(int, of_raters) and (not earlier if pass_mark is None else not _mostly(str, of_judges))
        self.ordered = self.numbered and not nominal
        given = of_raters + of_judges
        self.marks = self._scale(given)
        columns = {each: self._columns(given, each) for each in set(self._pass_marks)}
        self._column = [columns[each] for each in self._pass_marks]
        self.points = np.array(self.marks if self.numbered else [0, 1], dtype=float)
        self.has_classes = pass_mark is not None or not self.numbered
        fails = {each: [is_fail(mark, each) for mark in self.marks] for each in columns}
        self._mark_fails = np.array([fails[each] for each in self._pass_marks], dtype=bool).reshape(
            len(cases), len(self.marks)
        )

        said = [entry for entry in said if entry[2] in self._column[entry[0]]]
        judged = sum(
            verdict.label in column
            for case, column in zip(cases, self._column, strict=True)
            for verdict in case.verdicts.values()
        )
        self.ignored = given.total() - len(said) - judged
        busyness = Counter(rater for _, rater, _ in said)
        self.raters = sorted(busyness, key=lambda rater: (-busyness[rater], rater))
        """The busiest first."""
        seat = {rater: index for index, rater in enumerate(self.raters)}
        coded = np.array([(row, seat[rater], self._column[row][mark]) for row, rater, mark in said], dtype=np.int64)
        self.label_case, self.label_rater, self.label_mark = coded.reshape(-1, 3).T
        self.counts = np.zeros((len(cases), len(self.marks)), dtype=np.int64)
        np.add.at(self.counts, (self.label_case, self.label_mark), 1)

        self.weights = np.array([case.weight for case in cases], dtype=float)
        self.new = np.array([case.new for case in cases], dtype=bool)
        self.size: Ints = self.counts.sum(1)
        self.unseen = np.array([case.unseen for case in cases], dtype=float)
        self.allowance: Floats = self.unseen * (self.size // 2) / np.maximum(self.size, 1)
        """The most that the unseen drafts could have counted for the judge's specificity, had they been labelled."""
        self.majority = commonest(self.counts)
        self.fail_votes: Ints = (self.counts * self._mark_fails).sum(1)
        self.fails: Bools = 2 * self.fail_votes > self.size
        self.decided: Bools = (2 * self.fail_votes != self.size) & self.has_classes
        """Where most raters pass the draft, or most fail it."""
        self.round_names = list(dict.fromkeys(case.round for case in cases))
        index = {name: number for number, name in enumerate(self.round_names)}
        self.rounds = np.array([index[case.round] for case in cases], dtype=np.int64)

    def _scale(self, given: Counter[Mark]) -> list[Mark]:
        numbers = [mark for mark, _ in given.most_common() if isinstance(mark, int) and abs(mark) <= LARGEST_POINT]
        return [*sorted(numbers[:MOST_POINTS] or [0])] if self.numbered else ["pass", "fail"]

    def _columns(self, given: Counter[Mark], pass_mark: int | None) -> dict[Mark, int]:
        """The column of each mark that counts."""
        columns = {mark: column for column, mark in enumerate(self.marks)}
        if self.numbered or pass_mark is None:
            return columns
        return columns | {mark: int(mark < pass_mark) for mark in given if isinstance(mark, int)}

    def failing(self, marks: Ints, cases: Ints | None = None) -> Bools:
        """Whether each mark is a fail. There is one for each case, or for each of `cases`."""
        failing: Bools = self._mark_fails[np.arange(len(marks)) if cases is None else cases, marks]
        return failing

    @cached_property
    def judges(self) -> list[Judge]:
        found = Counter(judge for case in self.cases for judge in case.verdicts)
        return sorted(
            (judge for judge, _ in found.most_common(MOST_NAMES)),
            key=lambda judge: (judge[0], judge[1] is not None, judge[1]),
        )

    def rater_marks(self, most: int) -> Ints:
        """A column for each of the busiest raters."""
        marks = np.full((len(self.cases), min(most, len(self.raters))), -1)
        busy = self.label_rater < most
        marks[self.label_case[busy], self.label_rater[busy]] = self.label_mark[busy]
        return marks

    def answers(self, *judges: Judge) -> Answers:
        """Of one judge, or of several versions that are taken as one."""
        answers = Answers(np.full(len(self.cases), -1), *np.full((3, len(self.cases)), np.nan))
        for row, case in enumerate(self.cases):
            verdict = next((case.verdicts[judge] for judge in judges if judge in case.verdicts), None)
            if verdict is None or verdict.label not in self._column[row]:
                continue
            answers.marks[row] = self._column[row][verdict.label]
            if verdict.confidence is not None:
                answers.confidence[row] = verdict.confidence
            if case.same_reason:
                with_judge, among_raters = reasons_to_compare(case, verdict, self._pass_marks[row])
                answers.matches[row], answers.raters_match[row] = _same(case, with_judge), _same(case, among_raters)
        return answers


def _mostly(kind: type, marks: Counter[Mark]) -> bool:
    return 2 * sum(n for mark, n in marks.items() if isinstance(mark, kind)) > marks.total()


def _same(case: Case, pairs: list[tuple[str, str]]) -> float:
    known = [same for pair in pairs if (same := case.same_reason.get(reason_pair(*pair))) is not None]
    return sum(known) / len(known) if known else np.nan
