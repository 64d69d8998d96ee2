"""Comparing names and words as people type them."""

import re
import unicodedata
from functools import lru_cache


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """Without the letter case, the width or the full stop that it was typed with."""
    return unicodedata.normalize("NFKC", text).strip().casefold().removesuffix(".")


@lru_cache(maxsize=4096)
def plain(header: str) -> str:
    """`Item ID`, `item-id` and `itemId` are all `itemid`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", header).casefold())
