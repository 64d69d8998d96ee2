import numpy as np
import pytest

from benchmarks.simulated_screens import drafts_until_suspended, live_screens
from monitoring.screens.audit import Audited, Slip, first_slip

SOUND = [Audited("pass", True), Audited("unsure", False), Audited("fail", False), Audited("unsure", True)] * 10


def test_a_run_of_mistakes_in_either_class_is_a_slip_that_stays():
    screens = live_screens()
    assert first_slip(screens, []) is first_slip(screens, SOUND + [Audited("pass", False)] * 3) is None
    earlier = [Audited("pass", False), *SOUND]
    assert first_slip(screens, earlier + [Audited("pass", False)] * 4 + SOUND) == Slip("fails_passed", 44, 4, 4)
    slip = first_slip(screens, SOUND + [Audited("fail", True), Audited("pass", True)] * 20)
    assert (slip.mistake, slip.verdicts) == ("passes_failed", 2 * slip.mistakes - 1)


@pytest.mark.parametrize("chances", [(1, 0, 0), (0.65, 0.07, 0.28)])
def test_blind_screens_are_suspended_within_a_median_of_2000_drafts(chances):
    random = np.random.default_rng(0)
    drafts = [drafts_until_suspended(random, live_screens(), (10_000, chances, chances)) for _ in range(200)]
    assert np.median(drafts) < 2000


@pytest.mark.parametrize(("allowance", "fail_share"), [(0.05, 0.08), (0.15, 0.5)])
def test_screens_at_their_allowance_are_seldom_suspended(allowance, fail_share):
    random, screens = np.random.default_rng(0), live_screens(allowance, fail_share)
    phase = 100_000, (allowance, 0.5, 0.5 - allowance), (0.5, allowance, 0.5 - allowance)
    # The chance is at most 5%, and 200 runs add a standard error of 1.5 points.
    assert 0 < np.mean([drafts_until_suspended(random, screens, phase) < np.inf for _ in range(200)]) < 0.08
