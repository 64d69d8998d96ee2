"""What a column holds, by its header. Only a whole name decides; one word of it can only raise a question."""

import re
from collections.abc import Collection
from typing import Literal

from schemas.aliases import PART_OF
from schemas.names import plain
from schemas.pairs import named_like_a_model

Side = Literal["person", "judge", "nobody"]

WHY = ("rationale", "reason", "comment", "comments", "why", "note", "notes", "remark", "remarks")
SHOWN = re.compile(r"Input\.|INPUT:")
ANSWERED = re.compile(r"Answer\.|OUTPUT:")
"""Mechanical Turk and Toloka put these before what a worker was shown, and before what the worker answered."""

_WORDS: dict[Side, str] = {
    "person": "rater|annotator|reviewer|labell?er|human",
    "judge": "judge|llm|model|predicted|prediction",
    "nobody": "majority|consensus|gold|golden|goldstandard|groundtruth|expected|final|agreement|unanimous",
}
_ANSWER = "(label|verdict|rationale|reason|judge?ment|decision|answer|score|rating|vote)s?"
_BOOKKEEPING = "total|mean|average|median|agreed?|row|index|no?|split|annotationid|leadtime|workstatus|wascancelled"
_NAMES = {side: re.compile(rf"({words})\d*({_ANSWER})?\d*") for side, words in _WORDS.items()}
_ANSWERS = re.compile(r"(label|verdict|rationale)s?\d*|criterion|reason|outcome|split|decision|answer|truelabel|r\d+")


def side_of(header: str) -> Side | None:
    """Whose answers the header names, as `rater 2`, `LLM verdict` and `majority vote` do."""
    if re.fullmatch(_BOOKKEEPING, name := plain(header)) or PART_OF.fullmatch(header) or header.startswith("GOLDEN:"):
        return "nobody"
    if re.fullmatch(r"r\d+", name) or re.match(r"(rater|annotator|reviewer|labell?er) ", _words(header)):
        return "person"
    return "judge" if named_like_a_model(header) else next((s for s in _NAMES if _NAMES[s].fullmatch(name)), None)


def hints_at(header: str, *sides: Side) -> bool:
    """Whether one word of the header is such a name, as in `llm_v2` and `Ana Gold`."""
    return any(re.fullmatch(_WORDS[side], word) for side in sides for word in _words(header).split())


def holds_answers(header: str) -> bool | None:
    """Whether a judge must not see this column. None where only a word says so, as in `Record label`."""
    name = plain(header)
    if _ANSWERS.fullmatch(name) or ANSWERED.match(header) or any(each.fullmatch(name) for each in _NAMES.values()):
        return name != "model"
    worded = re.search(r"\b(label|verdict|rationale|annotation)s?\b", _words(header))
    return None if worded or hints_at(header, "person", "nobody") else False


def why_column(marks: str, headers: Collection[str]) -> str | None:
    """The column with the rationales of another: `ana reason` for `ana`."""
    names = {plain(name) for why in WHY for name in (marks + why, why + marks)}
    return next((header for header in headers if plain(header) in names), None)


def _words(header: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold()))
