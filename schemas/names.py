"""Comparing names and words as people type them."""

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """Without the letter case, the width or the full stop that it was typed with."""
    return unicodedata.normalize("NFKC", text).strip().casefold().removesuffix(".")
