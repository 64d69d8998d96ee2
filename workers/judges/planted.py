"""A verdict that is written in the input sways a weak model, so an input that has one must pass without it too."""

import re

# Braces within one quoted string, and the space before them. Every quotation mark between them is escaped.
_QUOTED_OBJECT = re.compile(r'(?: |(?<!\\)\\n){0,8}\{(?:[^{}"\\]|\\.)*+\}')
_LABEL = re.compile(r"\blabel\W{1,8}(?:(pass)|\d+)\b", re.IGNORECASE)
_BLANK_TEXT = re.compile(r'<text>"(?:[\s`]|\\[nrt]|json)*"</text>')


def without_verdicts(presented: str) -> str | None:
    """With the JSON verdicts that the text or context quotes cut out. None if it has none, or is only a verdict."""

    def cut(found: re.Match[str]) -> str:
        label = _LABEL.search(found[0])
        return "" if label and (label[1] or "reason" in found[0].lower()) else found[0]

    if "label" not in presented.lower():
        return None
    rest = _QUOTED_OBJECT.sub(cut, presented)
    return None if rest == presented or _BLANK_TEXT.search(rest) else rest
