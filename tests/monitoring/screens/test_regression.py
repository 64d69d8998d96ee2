import math
import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from monitoring.screens.linear import Features, probability, score
from monitoring.screens.overlap import text_features
from monitoring.screens.regression import SIGNAL_SPREAD, WORD_SPREAD, best_cut, fit_linear, held_out_scores, scores_of
from schemas.screens import LinearModel, WordWeights


def sample(count=300):
    random = np.random.default_rng(0)
    dense, used = random.normal(5, [1, 30], (count, 2)), random.random((count, 20)) < 0.4
    passed = dense[:, 0] - 5 + 2 * used[:, 0] + random.logistic(size=count) > 0.5
    rows = [
        Features({"a": a, "b": b}, frozenset(np.flatnonzero(some).tolist()))
        for (a, b), some in zip(dense, used, strict=True)
    ]
    return rows, passed.tolist(), [str(number) for number in range(count)], dense, used


def test_the_fit_is_scikit_learns_and_survives_json():
    rows, passed, groups, dense, used = sample()
    standard = (dense - dense.mean(0)) / dense.std(0)
    design = np.c_[standard * SIGNAL_SPREAD, WORD_SPREAD * used / np.sqrt(used.sum(1, keepdims=True))]
    expected = LogisticRegression(tol=1e-8, max_iter=1000).fit(design, passed).predict_proba(design)[:, 1]
    stored = fit_linear(rows, passed, groups).model_dump_json()
    model = LinearModel.model_validate_json(stored)
    assert [probability(score(model, row)) for row in rows] == pytest.approx(expected, abs=0.01)
    assert len(stored) < 25_000


def test_a_missing_signal_gives_no_score_and_an_extreme_one_is_held_in_range():
    rows, passed, groups, dense, _ = sample()
    rows[0], rows[1] = Features({"b": 1.0}), Features({"a": math.inf, "b": 1.0})
    model = fit_linear(rows, passed, groups)
    assert model.signals["a"].weight > 0.5
    assert [score(model, row) for row in rows[:2]] == [None, None]
    highest = dense[2:, 0].max()
    assert score(model, Features({"a": 1e9, "b": 0})) == score(model, Features({"a": highest, "b": 0}))


def test_words_of_one_group_leave_no_trace():
    texts = ["good film", "bad film"] * 10 + ["Zebediah"] * 5
    rows = [Features({}, text_features(text, None).words) for text in texts]
    model = fit_linear(rows, [text != "bad film" for text in texts], [str(min(number, 20)) for number in range(25)])
    assert score(model, rows[0]) > model.bias > score(model, rows[1])
    assert score(model, rows[-1]) == model.bias


@pytest.mark.parametrize("count", [0, 1, 30])
def test_rows_that_are_all_alike_give_a_finite_model(count):
    model = fit_linear([Features({"a": 1.0})] * count, [True] * count, ["g"] * count)
    assert not model.signals
    assert 0 <= model.bias < 20


def test_held_out_scores_do_not_flatter_a_model_that_learnt_noise():
    random = np.random.default_rng(1)
    rows = [Features({}, frozenset(random.integers(1000, size=30).tolist())) for _ in range(150)] * 2
    passed, groups = (random.random(150) < 0.5).tolist() * 2, [str(number) for number in range(150)] * 2
    assert roc_auc_score(passed, scores_of(fit_linear(rows, passed, groups), rows)) > 0.95
    assert roc_auc_score(passed, held_out_scores(rows, passed, groups)) < 0.6


def test_the_best_cut_has_the_highest_balanced_accuracy():
    random = np.random.default_rng(2)
    passed = random.random(200) < 0.85
    scores = np.round(passed + random.normal(size=200), 1)
    best = max(balanced_accuracy_score(passed, scores > cut) for cut in np.unique(scores))
    assert balanced_accuracy_score(passed, scores > best_cut(scores, passed)) == pytest.approx(best)
    assert best_cut([0, math.nan, 2], [False, False, True]) == 1
    assert best_cut([0, 1], [True, True]) is best_cut([1, 1], [True, False]) is best_cut([], []) is None


def test_a_damaged_table_of_words_is_refused():
    with pytest.raises(ValidationError, match="16,384 bytes"):
        WordWeights(unit=1, buckets="AAAA")


def test_scoring_does_not_import_scipy():
    code = "import sys, monitoring.screens.overlap, monitoring.screens.answers; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
