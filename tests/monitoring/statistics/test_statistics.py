import json
import warnings

import krippendorff
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics
from statsmodels.stats import inter_rater
from statsmodels.stats.proportion import proportion_confint

from monitoring.statistics.estimate import paired_difference, proportion, sign_test
from monitoring.statistics.planner import items_for_kappa, items_for_share
from tests.support.panels import (
    MARKS,
    judged,
    label,
    read_labels,
    read_verdicts,
    report_json,
    scorecard_of,
    section,
    verdict,
)

few = settings(max_examples=40)


def same(estimate, oracle, *args, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = oracle(*args, **options)
    if np.isnan(expected):
        assert estimate["value"] is None
    else:
        assert estimate["value"] == pytest.approx(expected, abs=1e-9)
        assert estimate["low"] <= estimate["value"] <= estimate["high"]


@few
@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.sampled_from([1, 2.5, 40])), min_size=1, max_size=30))
def test_weighted_figures_equal_scikit_learns_after_corrections(rows):
    mistaken = [label(n, MARKS[not truth], weight=7) for n, (truth, _, _) in enumerate(rows)]
    labels = [label(n, MARKS[truth], weight=weight) for n, (truth, _, weight) in enumerate(rows)]
    found = judged((mistaken, [verdict(n, MARKS[row[1]]) for n, row in enumerate(rows)]), (labels, []))

    truth, said, weights = zip(*rows, strict=True)
    weighted = {"sample_weight": weights, "zero_division": np.nan}
    same(found["specificity"], metrics.recall_score, truth, said, **weighted)
    same(found["recall"], metrics.recall_score, truth, said, pos_label=False, **weighted)
    same(found["precision"], metrics.precision_score, truth, said, **weighted)
    same(found["f1"], metrics.f1_score, truth, said, **weighted)
    same(found["accuracy"], metrics.accuracy_score, truth, said, sample_weight=weights)
    same(found["cohen_kappa"], metrics.cohen_kappa_score, truth, said, sample_weight=weights)
    assert found["confusion"]["counts"] == metrics.confusion_matrix(truth, said, labels=[False, True]).tolist()


@few
@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=1, max_size=30))
def test_figures_on_a_scale_equal_scikit_learns(rows):
    truth, said = zip(*rows, strict=True)
    found = judged(([label(*row) for row in enumerate(truth)], [verdict(*row) for row in enumerate(said)]))

    same(found["mae"], metrics.mean_absolute_error, truth, said)
    for kind in ("linear", "quadratic"):
        same(found[f"cohen_kappa_{kind}"], metrics.cohen_kappa_score, truth, said, labels=range(1, 6), weights=kind)
    assert found["specificity"]["value"] is None


def labels_of(table):
    return [label(n, mark, f"rater-{r}") for n, row in enumerate(table) for r, mark in enumerate(row) if mark], []


@few
@given(st.lists(st.tuples(*[st.integers(1, 3)] * 3), min_size=1, max_size=25))
def test_full_panels_equal_statsmodels_and_the_mean_of_their_pairs(table):
    humans = section(labels_of(table))["humans"]

    same(humans["fleiss_kappa"], inter_rater.fleiss_kappa, inter_rater.aggregate_raters(table)[0])
    a, b, c = zip(*table, strict=True)
    same(humans["cohen_kappa"], lambda: np.nanmean([metrics.cohen_kappa_score(*p) for p in ((a, b), (a, c), (b, c))]))


@few
@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2, 4, 7])] * 4), max_size=20))
def test_alpha_with_gaps_equals_krippendorffs(table):
    table = [(1, 2, 0, 0), *table]
    humans, data = section(labels_of(table))["humans"], np.where(np.array(table).T, np.array(table).T, np.nan)

    for level in ("nominal", "ordinal", "interval", "ratio"):
        same(humans[f"alpha_{level}"], krippendorff.alpha, data, level_of_measurement=level)
    assert humans["alpha"] == humans["alpha_ordinal"]


@pytest.mark.parametrize("count", [12, 900])
def test_calibration_follows_its_definitions_however_many_confidences_there_are(count):
    random = np.random.default_rng(0)
    sure, right = random.uniform(0.5, 1, count), random.random(count) < 0.8
    labels = [label(n, MARKS[int(right[n])]) for n in range(count)]
    found = judged((labels, [verdict(n, "fail", confidence=sure[n]) for n in range(count)]))

    same(found["brier"], metrics.brier_score_loss, right, sure)
    same(found["ece"], lambda: np.abs(np.bincount((sure * 10).astype(int), right - sure)).sum() / count)
    assert sum(one["accuracy"]["n"] for one in found["reliability"]) == count
    at = next(row for row in found["thresholds"] if row["threshold"] == 0.8)
    same(at["sent_to_people"], np.mean, sure < 0.8)
    same(at["wrong_among_rest"], np.mean, ~right[sure >= 0.8])


def test_what_is_undefined_is_null():
    found = section(
        ([label(n, "pass", rater) for n in range(9) for rater in "ab"], [verdict(n, "pass") for n in range(9)])
    )
    judge = found["judges"]["model-a"]

    assert [found["humans"][name]["value"] for name in ("cohen_kappa", "fleiss_kappa", "alpha")] == [None] * 3
    assert [judge[name]["value"] for name in ("specificity", "cohen_kappa", "ece", "brier", "mae")] == [None] * 5
    assert judge["recall"]["value"] == 1
    assert judge["recall"]["low"] < 0.8


def test_perfect_agreement_on_few_items_is_not_certain():
    marks = ["pass", "fail"] * 5
    found = judged(([label(*row) for row in enumerate(marks)], [verdict(*row) for row in enumerate(marks)]))

    assert found["cohen_kappa"]["value"] == 1
    assert found["cohen_kappa"]["low"] < 0.6


def test_a_crowd_whose_raters_never_meet_twice_is_pooled():
    marks = [("pass", "pass"), ("fail", "fail"), ("pass", "fail")] * 10
    humans = section(([label(n, m, f"{n}-{r}") for n, row in enumerate(marks) for r, m in enumerate(row)], []))[
        "humans"
    ]

    assert humans["cohen_kappa"]["value"] == pytest.approx(1 / 3)


def test_intervals_and_tests_equal_the_libraries():
    found = proportion(7, 40)

    assert (found.low, found.high) == pytest.approx(proportion_confint(7, 40, method="wilson"))
    assert sign_test(14, 3) == pytest.approx(binomtest(14, 17, alternative="greater").pvalue)
    rise = paired_difference([False] * 20 + [True] * 30, [True] * 50)
    assert 0.2 < rise.low < rise.value == 0.4 < rise.high < 0.6


def test_the_planner_gives_the_fewest_items_that_reach_the_width():
    n = items_for_share(0.1, 0.85)
    widths = [np.ptp(proportion_confint(0.85 * size, size, method="wilson")) for size in (n, n - 1)]

    assert widths[0] <= 0.1 < widths[1]
    assert items_for_share(0.1, 0.85, prevalence=0.25) == 4 * n
    table = np.array([[0.675, 0.075], [0.075, 0.175]]) * items_for_kappa(0.1, 0.6, 0.25)
    assert 2 * 1.96 * inter_rater.cohens_kappa(table).std_kappa == pytest.approx(0.1, abs=0.001)


def from_files(labels, verdicts=()):
    scorecard = scorecard_of()
    for one in labels:
        scorecard.add_label(one)
    for one in verdicts:
        scorecard.add_verdict(one)
    return report_json(scorecard)["criteria"]


def test_textbook_values_are_reproduced(shared_data):
    folder = shared_data / "known-answers"
    found = from_files(read_labels(folder / "labels.jsonl"))
    expected = [json.loads(line) for line in (folder / "expected.jsonl").read_text().splitlines()]
    expected = [row for row in expected if not row["statistic"].startswith("bt_")]

    assert len(expected) == 10
    for row in expected:
        value = found[row["example"]]["humans"][row["statistic"]]["value"]
        assert value == pytest.approx(row["published"], abs=row["tolerance"]), row


def test_the_published_kappas_of_d2t_spans_are_reproduced(shared_data):
    folder = shared_data / "d2t-spans"
    labels = read_labels(folder / "labels.jsonl.gz")
    whole = from_files(labels, read_verdicts(folder / "judgments.jsonl.gz"))
    iaa = from_files(one for one in labels if 3 <= int(one.rater[1:]) <= 31)
    lines = (folder / "README.md").read_text().splitlines()
    header, _, *rows = [line.strip("| ").split(" | ") for line in lines[-9:]]

    assert len(rows) == 7
    for criterion, _, people, alpha, *kappas in rows:
        assert whole[criterion]["humans"]["cohen_kappa"]["value"] == pytest.approx(float(people), abs=5e-5)
        assert iaa[criterion]["humans"]["alpha"]["value"] == pytest.approx(float(alpha), abs=5e-5)
        for judge, kappa in zip(header[4:], kappas, strict=True):
            found = whole[criterion]["judges"][judge]["against_raters"]["r1"]["cohen_kappa"]
            assert (found["value"], found["n"]) == (pytest.approx(float(kappa), abs=5e-5), 1200)
