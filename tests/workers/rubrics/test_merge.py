import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.rubrics import Anchor, JudgeModel, Rubric
from tests.support.screens import trusting_small
from workers.rubrics.merge import combined, edited, merged_words
from workers.rubrics.text import rubric_diff

BASE = Rubric(criterion="c", guideline="Fail a false claim.", judge=JudgeModel(table="judge", name="m"))
WORDS = st.text("ab \n.", max_size=30)


@given(WORDS, WORDS)
def test_one_edit_alone_or_twice_gives_its_text(base, edit):
    assert merged_words(base, edit, base) == merged_words(base, base, edit) == merged_words(base, edit, edit) == edit


@pytest.mark.parametrize(
    ("one", "other", "merged"),
    [
        ("Fail any false claim.", "Fail a false claim. Praise is fine.", "Fail any false claim. Praise is fine."),
        ("Fail a wrong claim.", "Fail a made-up claim.", None),
        ("Fail a false claim. One.", "Fail a false claim. Two.", None),
        ("Quite other words here", "Fail a false statement.", None),
    ],
)
def test_edits_of_different_words_merge_and_edits_of_the_same_do_not(one, other, merged):
    assert merged_words(BASE.guideline, one, other) == merged_words(BASE.guideline, other, one) == merged


def test_changes_to_different_parts_combine_and_anchors_off_the_new_scale_go():
    anchor = Anchor(text="T", label="fail", reason="R")
    tuned = BASE.model_copy(update={"rules": ("A.",), "anchors": (anchor,)})
    both = combined(BASE, tuned, BASE.model_copy(update={"scale": (1, 5), "pass_mark": 3}))
    assert (both.rules, both.anchors, both.pass_mark) == (("A.",), (), 3)
    assert combined(BASE, tuned, BASE.model_copy(update={"rules": ("B.",)})) is None


@pytest.mark.parametrize(
    "change",
    [
        {"guideline": "Fail any false claim."},
        {"rules": ("A.",)},
        {"anchors": (Anchor(text="T", label="fail", reason="R"),)},
        {"scale": (1, 5), "pass_mark": 3},
        {"sees": ()},
        {"judge": JudgeModel(table="judge", name="other")},
        {"cut": 0.7},
    ],
    ids=lambda change: next(iter(change)),
)
def test_screens_do_not_outlive_the_judge_that_they_were_fitted_to(change):
    screened, changed = edited(BASE, {"screens": trusting_small()}), edited(BASE, change)
    assert edited(screened, change) == combined(BASE, changed, screened) == changed
    assert "+Screens: none" in rubric_diff(screened, changed)
    assert combined(BASE, screened, changed) is None
    assert combined(BASE, screened, edited(BASE, {"required": False})).screens == screened.screens
