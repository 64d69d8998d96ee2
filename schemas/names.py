"""Comparing names and words as people type them."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """Without the letter case, the width or the full stop that it was typed with."""
    return unicodedata.normalize("NFKC", text).strip().casefold().removesuffix(".")


def spelled_as(name: str, known: Collection[str]) -> str:
    """The known name that this one is in another letter case, or else this one."""
    return name if name in known else next((each for each in known if folded(each) == folded(name)), name)


@lru_cache(maxsize=4096)
def plain(header: str) -> str:
    """`Item ID`, `item-id` and `itemId` are all `itemid`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", header).casefold())
