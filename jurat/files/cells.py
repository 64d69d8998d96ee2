"""Numbers, dates and JSON as they are typed into a cell, or BadInput with the cause; and texts that are no formula."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any

from jurat.files.json_rows import parse
from schemas.errors import BadInput

NOTHING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
"""What people and programs put where a number or a date is missing, in lower case."""

_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
_COMMA_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_POINT_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}((\.\d{3})+,\d*|(\.\d{3}){2,})")
_LOOKS_LIKE_JSON = re.compile(r'\s*(\{\s*["\'“}]|\[\s*(["{\[\]]|[-\d.,\s]+\]\s*$))')
# Apostrophes already in front count too, so that taking one off always restores the text.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def shown(value: object) -> str:
    return repr(value[:40] if isinstance(value, str) else value)[:60]


def number(cell: str, separator: str | None = None) -> float:
    """`0.8`, `0,8` and `80%` are one number. `1,234` is read only where semicolons show a decimal comma."""
    text = unicodedata.normalize("NFKC", cell[:64]).replace(" ", "").replace("−", "-")
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%")
    if _COMMA_THOUSANDS.fullmatch(text):
        if text.count(",") > 1 or "." in text:
            text = text.replace(",", "")
        elif separator != ";":
            raise BadInput(f"{shown(cell)} is ambiguous: write {text.replace(',', '')} or {text.replace(',', '.')}")
    elif _POINT_THOUSANDS.fullmatch(text):
        text = text.replace(".", "")
    text = text.replace(",", ".")
    if len(cell) > 64 or not _DECIMAL.fullmatch(text):
        raise BadInput(f"{shown(cell)} is not a number")
    return float(text) / scale


def whole_number(cell: str, separator: str | None = None) -> int:
    value = number(cell, separator)
    if not value.is_integer():
        raise BadInput(f"{shown(cell)} is not a whole number")
    return int(value)


@lru_cache(maxsize=4096)
def moment(cell: str) -> datetime | int:
    """A date, or Unix time in seconds or milliseconds. One that could be two dates is refused."""
    text = cell.strip()
    if re.fullmatch(r"\d{9,13}(\.\d+)?", text):
        return int(float(text))
    if re.fullmatch(r"\d{1,7}([.,]\d+)?", text):
        raise BadInput(f"{shown(cell)} is a year or a spreadsheet's day number; write the date as YYYY-MM-DD")
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    readings = _readings(text) if len(text) <= 64 else set()
    if not readings:
        raise BadInput(f"{shown(cell)} is not a date; write it as YYYY-MM-DD, with any zone as +01:00")
    if len(readings) > 1:
        first, *_, last = sorted(reading.date() for reading in readings)
        raise BadInput(f"{shown(cell)} is ambiguous: it could be {first} or {last}; write it as YYYY-MM-DD")
    return readings.pop()


def _readings(text: str) -> set[datetime]:
    from dateutil import parser

    # dateutil reads UTC+2 as POSIX does, two hours behind.
    text = re.sub(r"(UTC|GMT)(?=[+-]\d)", "", text)
    if re.match(r"\d{4}\D", text):
        orders = [(False, True)]
    elif re.match(r"\d\d?\.\d\d?\.\d{4}", text):
        orders = [(True, False)]
    else:
        orders = [(False, False), (True, False), (False, True)]
    try:
        # Two defaults, so that a missing year, month or day shows as two readings.
        return {
            parser.parse(text, default=default, dayfirst=day_first, yearfirst=year_first, tzinfos=_zone)
            for day_first, year_first in orders
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001
        }
    except (ValueError, OverflowError):
        return set()


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("zone abbreviations name several zones")
    return offset


def json_or_text(cell: str) -> Any:
    """The object or list in a cell, or its text if it does not set out to be one."""
    return parse(cell) if _LOOKS_LIKE_JSON.match(cell) else cell


def escape(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
