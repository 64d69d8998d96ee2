import json

import pytest

from schemas.settings.gate import GateSettings
from workers.gate.product_rules import CONTEXT, LENGTH, PHRASE, Rules


@pytest.mark.parametrize(("length", "broken"), [(4, [LENGTH]), (5, []), (20, []), (21, [LENGTH])])
def test_a_length_may_be_at_either_bound(length, broken):
    assert list(Rules(GateSettings(min_chars=5, max_chars=20)).broken("x" * length, None)) == broken


SAID = {
    "must see": ["A MUST\u00a0 see!", "must\nsee", "must\u200bsee", "ｍｕｓｔ ｓｅｅ", "must<br>see", "must&nbsp;see"],
    "must-see": [
        *("_must-see_", "__A must-see__", "must–see", "must‑see", "must--see", "must-\nsee", "must-\r\n  **see**"),
        *("\u200fmust\u200e-see\u202c", "mu\u00adst-see", r"must\-see", "A must-see.Watch it", "这是must-see电影"),
    ],
    "best ever": ["best **ever**", "*best* `ever`", "best <b>ever</b>", "best [ever](/films/1)", "best ever²"],
    "you'll love": ["You’ll love it", "youʼll love", "you´ll love", "you`ll love", "you&#39;ll love"],
    "incredible": ["incred-\nible"],
    "Acme": ["Acme's film", "Acme™", "l'Acme"],
    "f***": ["Oh f***!"],
    "iyi": ["İYİ film", "İyi"],
    "İzle": ["izle"],
    "ışık": ["IŞIK"],
    "KIRMIZI": ["kırmızı"],
    "straße": ["STRASSE"],
    "café": ["cafe\u0301"],
    "đi": ["Đi xem"],
    "कम": ["बहुत कम है"],
    "رائع": ["رَائِع", "رائـــع"],
    "必看": ["必看的电影"],
    "ホラー": ["ホラームービー", "ﾎﾗｰ"],
    "최고": ["최고의 영화"],
    "ดี": ["หนังดีมาก"],
    "18": ["Rated 18."],
}
NOT_SAID = {
    "must see": ["A must seed", "must. See"],
    "must-see": ["You must see", "a must-**see**d"],
    "đi": ["điện", "đie\u0323\u0302n"],
    "कम": ["कमी", "कमल"],
    "कमी": ["कमीज"],
    "cafe": ["cafe\u0301"],
    "ფილმ": ["ფილმი"],
    "sik": ["sık"],
    "won": ["won't"],
    "f***": ["Plan f"],
    "18": ["18.5", "0.18", "2018"],
    "ten": ["&#" + "1" * 5000 + ";"],
    "\u200b": ["Anything."],
}


@pytest.mark.parametrize(
    ("phrase", "text", "said"),
    [(phrase, text, cases is SAID) for cases in (SAID, NOT_SAID) for phrase in cases for text in cases[phrase]],
    ids=lambda value: str(value)[:30],
)
def test_a_phrase_is_matched_as_whole_words_however_it_is_typed(phrase, text, said):
    expected = {PHRASE: f'The text may not say "{phrase}".'} if said else {}
    assert Rules(GateSettings(blocked_phrases=[phrase])).broken(text, None) == expected


def is_blocked(value, context):
    return CONTEXT in Rules(GateSettings(blocked_values={"watched.genres": [value]})).broken("A text.", context)


@pytest.mark.parametrize(
    "context",
    [
        {"Watched": [{"genres": ["Drama"]}, {"genres": ["Horror"]}]},
        {"watched.genres": "Horror"},
        json.dumps({"watched": {"genres": ["Horror"]}}),
        json.dumps(json.dumps({"watched": {"genres": ["Horror"]}})),
        {"watched": json.dumps({"genres": "Horror"})},
        "[" * 1000 + '{"watched": {"genres": "Horror"}}' + "]" * 1000,
    ],
    ids=range(6),
)
def test_a_path_is_followed_however_the_context_is_nested(context):
    assert is_blocked("horror", context)
    assert not is_blocked("comedy", context)


@pytest.mark.parametrize(
    "context", [None, "Horror", "{Horror", {"watched": "Horror"}, {"watched.genres_old": "Horror"}]
)
def test_a_value_elsewhere_is_not_blocked(context):
    assert not is_blocked("Horror", context)


@pytest.mark.parametrize(
    "watched",
    [
        {"genres": [{"id": 27, "name": "Horror"}]},
        {"genres": {"main": {"names": "Drama, Horror"}}},
        {"genres": '[{"name": "Horror"}]'},
        {"genres": {"Horror": 0.8, "Comedy": 0}},
        {"genres.0.name": "Horror"},
        {"genres.Horror": True, "genres.Comedy": False},
    ],
    ids=range(6),
)
def test_a_value_anywhere_beneath_the_path_is_blocked(watched):
    assert is_blocked("Horror", {"watched": watched})
    assert not is_blocked("Comedy", {"watched": watched | {"disliked": {"name": "Comedy"}}})


@pytest.mark.parametrize(
    ("value", "cell", "blocked"),
    [
        *((18, cell, True) for cell in (18.0, "18.0", " 18 ", "12,18", "[12, 18.0]")),
        *((18, cell, False) for cell in (180, 18.5, "18,000", "18/05/2020", "018")),
        *(("Horror", cell, True) for cell in ("Drama, Horror", "Horror|Drama", '["Horror"]', "['Drama', 'Horror']")),
        *(("Horror", cell, False) for cell in ("Not horror", "Horrors")),
        (18.0, 18, True),
        (18.5, "18.50", True),
        (10, "100.0", False),
        (True, "TRUE", True),
        (True, 1, False),
        ("Love, Actually", "love, actually", True),
        ("Love, Actually", "Love", False),
    ],
)
def test_a_value_is_matched_however_it_is_written(value, cell, blocked):
    assert is_blocked(value, {"watched": {"genres": cell}}) is blocked
