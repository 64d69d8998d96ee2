import math
import zlib

import pytest

from monitoring.screens.overlap import text_features
from monitoring.screens.words import context_words, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Luiz Ota\u0301vio's own_goal", ["Luiz", "Otávio", "s", "own", "goal"]),
        ("1,200.50 or 3,5 or 007 or 100 or 0.0 or ١٢ or １２", "1200.5 or 3.5 or 7 or 100 or 0 or 12 or 12".split()),  # noqa: SIM905
        ("东京塔高333米", ["东京", "京塔", "塔高", "333", "米"]),
        ("iPhoneは高い", ["iPhone", "は高", "高い"]),
        ("हिन्दी भाषा।", ["हिन्दी", "भाषा"]),
        ("🙂 …", []),
    ],
)
def test_words_in_any_script(text, expected):
    assert words(text) == expected


def test_a_long_text_loses_no_word_or_accent():
    assert words("cafe\u0301 " * 500 + "x" * 1200 + "\n") == ["café"] * 500 + ["x" * 1200]


def test_a_json_context_is_read_as_its_keys_and_values():
    context = {"first_name": "Zoë\nAnn", "goals": [2, {"at": 45.0}], "extra": None}
    assert context_words(context) == ["first", "name", "Zoë", "Ann", "goals", "2", "at", "45", "extra"]


@pytest.mark.parametrize(
    ("context", "faithful", "invented"),
    [
        ({"title": "Heat", "minutes": 1700}, "Heat: 1,700 minutes", "Heat stars Meryl Streep"),
        ("东京塔位于东京都港区，高333米。", "东京塔位于港区", "东京塔是红色的大桥"),
        ("กรุงเทพเป็นเมืองหลวงของประเทศไทย", "กรุงเทพเป็นเมืองหลวง", "กรุงเทพมีภูเขาสูง"),
        ("Москва является столицей России", "Столица России Москва", "Москва стоит на море"),
    ],
)
def test_invented_words_are_new(context, faithful, invented):
    assert text_features(faithful, context).signals["new_share"] < 0.2
    assert text_features(invented, context).signals["new_share"] > 0.5


@pytest.mark.parametrize("text", ["", "🙂", "\ud800", "a", "9" * 5000])
@pytest.mark.parametrize("context", [None, "", {}, [[]], 10**30, True])
def test_every_signal_is_always_there(text, context):
    signals = text_features(text, context).signals
    assert signals.keys() == text_features("A text.", "Facts.").signals.keys()
    assert all(map(math.isfinite, signals.values()))


def test_the_features_that_stored_models_depend_on_do_not_change():
    features = text_features("Heat runs 170 minutes. With Tom Hanks, 1996", {"heat runs": "170 minutes", "year": 1995})
    log = math.log
    assert features.signals == pytest.approx(
        {
            "new_share": 4 / 8,
            "new_letter_share": 16 / 34,
            "new_words": log(5),
            "any_new": 1,
            "all_new": 0,
            "longest_new_run": log(5),
            "worst_sentence": 4 / 7,
            "new_names": log(3),
            "numbers": log(3),
            "new_numbers": log(2),
            "any_new_number": 1,
            "copied_pairs": 3 / 7,
            "copied_triples": 2 / 6,
            "context_covered": 4 / 6,
            "context_reached": 4 / 6,
            "repeated_share": 0,
            "words": log(9),
            "sentences": log(3),
            "context_words": log(7),
        }
    )
    terms = [b"heat", b"+#", b"heat +#", b"!"]
    assert text_features("Heat 2!", "heat").words == {zlib.crc32(term) % 16384 for term in terms}
