"""Tells when a text is in a language that the model does not read."""

import re
from collections.abc import Sequence

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from schemas.errors import BadInput

# Among 6,300 English sentences of the benchmark's data, no other language was over 52 times as likely as English.
FOREIGN_ODDS = 100


class Languages:
    def __init__(self, codes: Sequence[str]) -> None:
        self._identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
        if not codes or not set(codes) <= set(self._identifier.labels):
            raise BadInput(f"the checker's languages must be ISO 639-1 codes such as en or de, not {list(codes)}")
        self._codes = codes

    def foreign(self, text: str) -> str | None:
        """The code of the text's language, if it is clearly none of ours. A word or two are seldom clear.

        Words with a capital are ignored, because names come from every language.
        """
        found = re.findall(r"[^\s\d!-@\[-`{-~]+", text.lower() if text.isupper() else text)
        chances = dict(self._identifier.rank(" ".join(word for word in found if not word[0].isupper())))
        likeliest: str = next(iter(chances))
        return likeliest if chances[likeliest] > FOREIGN_ODDS * max(chances[code] for code in self._codes) else None
