import numpy as np
import pytest
from scipy import stats

from monitoring.screens.bounds import errors_allowed, fewest_rows, threshold


@pytest.mark.parametrize("allowance", [0.02, 0.05, 0.15])
@pytest.mark.parametrize("rows", [200, 1000, 5000])
def test_the_bound_is_the_exact_binomial_one(rows, allowance):
    allowed = errors_allowed(rows, allowance)
    assert stats.binom.cdf(allowed, rows, allowance) <= 0.05 < stats.binom.cdf(allowed + 1, rows, allowance)
    scores = np.random.default_rng(0).normal(size=rows)
    assert (scores > threshold(scores, np.arange(rows), allowance)).sum() == allowed


def test_a_class_needs_59_independent_rows():
    assert fewest_rows(0.05) == 59
    assert threshold(np.arange(59.0), np.arange(59), 0.05) == 58
    assert threshold(np.arange(58.0), np.arange(58), 0.05) is None
    assert threshold(np.arange(0.0), np.arange(0), 0.05) is None


def test_many_rows_of_few_contexts_set_no_threshold():
    scores = np.random.default_rng(0).normal(size=1000)
    assert threshold(scores, np.zeros(1000, dtype=int), 0.05) is None
    assert threshold(np.repeat(scores[:20], 50), np.arange(1000) // 50, 0.05) is None


def test_the_bound_holds_where_a_group_errs_together_and_would_not_if_groups_were_ignored():
    random, groups, broken = np.random.default_rng(0), np.arange(1500) // 20, []
    for _ in range(1000):
        scores = (random.normal(size=75)[groups] + random.normal(size=1500)) / 2**0.5
        broken.append([threshold(scores, some, 0.05) < stats.norm.isf(0.05) for some in (groups, np.arange(1500))])
    respected, ignored = np.mean(broken, 0)
    assert respected <= 0.05 < 0.15 < ignored
