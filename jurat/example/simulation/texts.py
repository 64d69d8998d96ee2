"""Explanations about invented films, whose flaws are known."""

import random
from dataclasses import dataclass, replace
from typing import Any, Self

CRITERIA = ("grounded", "specific", "clear")

_ADJECTIVES = ["Amber", "Borrowed", "Crooked", "Eleventh", "Hollow", "Linen", "Patient", "Tidal", "Unsent", "Velvet"]
_NOUNS = ["Almanac", "Compass", "Ferryman", "Heron", "Kiln", "Meridian", "Parade", "Semaphore", "Thimble", "Weir"]
_GENRES = ["comedy", "drama", "mystery", "musical", "thriller"]
_SUBJECTS = ["a chess club", "a travelling circus", "a polar station", "a radio studio", "a vineyard", "a river barge"]
_MOODS = ["gentle", "tense", "wry", "melancholy", "hopeful"]
_OPENINGS = ["Like {}, {} is", "If you enjoyed {}, try {}: it is", "As with {}, {} is", "After {}, {} is"]
_FLAWS = {
    "grounded": [
        "won two festival prizes",
        "is based on a true story",
        "was filmed in Peru",
        "has a famous jazz score",
    ],
    "specific": ["just as wonderful", "every bit as special", "very much the same"],
    "clear": ["the narrator dies", "the twins prove to be one person", "the mayor is unmasked as the thief"],
}
_JUDGE_SAYS = {
    "grounded": "The context does not say that the film {}.",
    "specific": '"{}" names no genre, subject or setting.',
    "clear": "It gives away the ending: {}.",
}
_RATERS_SAY = {
    "grounded": ['"{}" is made up.', "Nothing here says it {}.", "Unsupported claim: {}."],
    "specific": ['Only praise: "{}".', "Does not say what the two have in common.", "Too vague."],
    "clear": ["Spoiler: {}.", "Tells the ending.", "Gives the twist away."],
}


@dataclass(frozen=True)
class Text:
    watched: str
    recommended: str
    genre: str
    subject: str
    mood: str
    ending: str
    flaws: dict[str, str]
    """The words that break each criterion that it breaks."""
    phrasing: int = 0

    @classmethod
    def invent(cls, dice: random.Random) -> Self:
        titles = [" ".join(words) for words in zip(dice.sample(_ADJECTIVES, 2), dice.sample(_NOUNS, 2), strict=True)]
        genre, subject, mood, ending = map(dice.choice, (_GENRES, _SUBJECTS, _MOODS, _FLAWS["clear"]))
        return cls(titles[0], titles[1], genre, subject, mood, ending, {})

    def written(self, dice: random.Random, chance: float) -> Self:
        """As a generator with this chance of each flaw would write it. Invented facts are twice as common."""
        flaws = {name: dice.choice(words) for name, words in (_FLAWS | {"clear": [self.ending]}).items()}
        chances = dict.fromkeys(CRITERIA, chance) | {"grounded": 2 * chance}
        return replace(self, flaws={name: words for name, words in flaws.items() if dice.random() < chances[name]})

    def without(self, criteria: list[str]) -> Self:
        return replace(self, flaws={name: words for name, words in self.flaws.items() if name not in criteria})

    @property
    def words(self) -> str:
        likeness = self.flaws.get("specific") or f"a {self.mood} {self.genre} about {self.subject}"
        claim = f", and it {self.flaws['grounded']}" if "grounded" in self.flaws else ""
        spoiler = f"; in the end {self.ending}" if "clear" in self.flaws else ""
        return f"{_OPENINGS[self.phrasing].format(self.watched, self.recommended)} {likeness}{claim}{spoiler}."

    @property
    def context(self) -> dict[str, Any]:
        shared = {"genre": self.genre, "about": self.subject, "mood": self.mood}
        return {
            "watched": {"title": self.watched, **shared},
            "recommended": {"title": self.recommended, **shared, "ending": self.ending},
        }

    def judges_reason(self, criterion: str, fails: bool) -> str:
        if not fails:
            return "Nothing in it goes against the guideline."
        flaw = self.flaws.get(criterion)
        return (
            _JUDGE_SAYS[criterion].format(flaw) if flaw else f'"{self.mood}" may go further than the guideline allows.'
        )

    def rationale(self, criterion: str, dice: random.Random) -> str:
        flaw = self.flaws.get(criterion)
        return dice.choice(_RATERS_SAY[criterion]).format(flaw) if flaw else "Something about it reads wrong to me."
