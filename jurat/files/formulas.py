"""Keeps a spreadsheet from running a text as a formula, reversibly."""

import re

# Apostrophes already in front count too, so that taking one off always restores the text.
_RISKY = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def escape(text: str) -> str:
    return f"'{text}" if _RISKY.match(text) else text


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RISKY.match(cell) else cell
