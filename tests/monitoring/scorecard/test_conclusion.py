import gzip
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jurat.cli.reporting.table import print_report
from jurat.report.page import render_page
from monitoring.scorecard.report import Options, report
from tests.support.panels import MARKS, guesses, judged, label, panel, report_json, scorecard_of, verdict


@pytest.mark.parametrize(
    ("items", "misses", "expected"), [(600, 0.05, "as_good"), (600, 0.4, "worse"), (15, 0.05, "too_few_labels")]
)
def test_the_conclusion_says_only_what_the_labels_support(items, misses, expected):
    assert judged(panel(range(items), misses=misses))["conclusion"] == expected


def without_readings_of_order(value):
    if not isinstance(value, dict):
        return value
    return {key: without_readings_of_order(inner) for key, inner in value.items() if key not in ("drift", "recent")}


def as_a_file(*parts):
    return without_readings_of_order(report_json(scorecard_of(*parts), (), Options(order="rows")))


stretches = st.tuples(
    st.sampled_from([5, 150]), st.sampled_from([0, 0.7]), st.integers(1, 3), st.sampled_from([1, 2.5])
)


@settings(max_examples=8, deadline=None)
@given(st.lists(stretches, min_size=2, max_size=3), st.integers())
def test_no_order_of_a_files_rows_changes_a_conclusion_a_summary_or_a_figure(stretches, seed):
    labels, verdicts, chance = [], [], random.Random(seed)
    for n, (size, misses, raters, weight) in enumerate(stretches):
        said, answers = panel(
            range(n * 1000, n * 1000 + size), misses=misses, raters=raters, weight=weight, round=f"r{n}"
        )
        labels, verdicts = labels + said, verdicts + answers
    shuffled = as_a_file([chance.sample(rows, len(rows)) for rows in (labels, verdicts)])
    in_order = as_a_file((labels, verdicts))

    assert shuffled == in_order == as_a_file((labels[::-1], verdicts))
    assert list(shuffled["criteria"]["grounded"]["humans"]["rounds"]) == [f"r{n}" for n in range(len(stretches))]


def test_the_order_of_rows_changes_no_interval_where_items_are_resampled_in_groups():
    labels, verdicts = panel(range(500))
    verdicts = [one | {"confidence": (500 + n) / 1000} for n, one in enumerate(verdicts)]

    assert as_a_file((labels[::-1], verdicts)) == as_a_file((labels, verdicts))


async def test_sorting_the_rows_of_d2t_spans_changes_nothing_but_the_readings_of_their_order(offline, shared_data):
    labels, verdicts = (shared_data / "d2t-spans" / f"{name}.jsonl.gz" for name in ("labels", "judgments"))
    (offline.folder / "sorted.jsonl").write_bytes(
        b"\n".join(sorted(gzip.decompress(labels.read_bytes()).splitlines())[::-1])
    )
    one, other = [
        (await offline.run("report", "--labels", str(path), "--judgments", str(verdicts), "--json")).json
        for path in (labels, "sorted.jsonl")
    ]

    assert one != other
    assert without_readings_of_order(one) == without_readings_of_order(other)
    assert {each["conclusion"] for each in one["criteria"]["not_misleading"]["judges"].values()} == {
        "guideline_needs_work"
    }


def shown(found, capsys):
    """The report as a table and as a page."""
    print_report(found)
    return capsys.readouterr().out, render_page(found)


def test_a_conclusion_after_a_recovery_says_which_labels_it_rests_on(capsys):
    parts = panel(range(900), misses=0.7), panel(range(900, 1900), misses=0)
    live, of_file = judged(*parts), judged(*parts, order="rows")

    assert (live["conclusion"], live["concluded_on"]) == ("as_good", "since_recovery")
    assert (of_file["conclusion"], of_file["concluded_on"]) == ("worse", "all_labels")
    assert (live["specificity"], live["drift"]) == (of_file["specificity"], of_file["drift"])
    later = 1900 - live["drift"]["episodes"][0]["ended_at_item"]
    for text in shown(report(scorecard_of(*parts)), capsys):
        assert f"the {later} drafts labelled since it recovered from drift" in text
    for text in shown(report(scorecard_of(*parts), (), Options(order="rows")), capsys):
        assert "if the rows are in order of time" in text


def test_active_drift_decides_only_where_the_order_is_that_of_arrival():
    parts = panel(range(2000), misses=0), panel(range(2000, 2080), misses=0.9)
    live, of_file = judged(*parts), judged(*parts, order="rows")

    assert (live["conclusion"], live["concluded_on"], "latest labels" in live["summary"]) == ("worse", "drift", True)
    assert (of_file["conclusion"], of_file["drift"]["active"]) == ("as_good", True)


@pytest.mark.parametrize(
    ("marks", "options"),
    [(MARKS, {}), (range(1, 6), {}), (range(1, 6), {"pass_mark": 3}), (range(1, 6), {"level": "nominal"})],
)
def test_where_raters_agree_by_chance_alone_the_guideline_needs_work(marks, options, capsys):
    found = report(scorecard_of(guesses(600, marks)), (), Options(**options))

    assert found.criteria["grounded"].judges["model-a"].conclusion == "guideline_needs_work"
    assert all("The guideline needs work" in text for text in shown(found, capsys))


def test_a_few_labels_from_raters_who_may_be_guessing_never_make_a_judge_as_good():
    found = [judged(guesses(25, range(1, 4), seed)) for seed in range(6)]

    assert {each["conclusion"] for each in found} <= {"too_few_labels", "worse"}
    assert sum("better than chance" in each["summary"] for each in found) > 3


def test_raters_who_differ_by_one_point_of_a_scale_still_set_a_standard():
    labels = [label(n, n % 10 + offset, rater) for n in range(200) for offset, rater in enumerate("ab")]

    assert judged((labels, [verdict(n, n % 10) for n in range(200)]))["conclusion"] == "as_good"


@pytest.mark.parametrize("live", [("model-b", 1), ("model-a", 2)])
def test_a_live_judge_with_no_labels_is_named_and_the_old_one_is_marked_retired(live, capsys):
    old = panel(range(50), said={"rubric_version": 1})
    new = panel(range(50, 60), said={"judge": live[0], "rubric_version": live[1]})
    options = Options(live={"grounded": live}, retired={("grounded", ("model-a", 1))})
    before, after = (report(scorecard_of(*parts), (), options) for parts in ([old], [old, new]))

    assert (before.live["grounded"].labelled, before.criteria["grounded"].judges["model-a"].retired) == (0, True)
    assert (after.live["grounded"].labelled, after.criteria["grounded"].judges[live[0]].retired) == (10, False)
    for text in shown(before, capsys):
        assert f"{live[0]} with rubric {live[1]}, has no labels yet" in text
        assert "(rubric 1, retired)" in text
    assert not any("has no labels yet" in text for text in shown(after, capsys))
