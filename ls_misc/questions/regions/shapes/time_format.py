"""Times as milliseconds in UTC, and as text in the format of d3, which the editor uses.

``strptime`` cannot stand in for d3: it lacks some directives, gives others another meaning, and
ignores a week number that comes without a weekday.
"""

import calendar
import re
from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MILLISECOND = timedelta(milliseconds=1)
_DAY = 86_400_000
# A directive may say how it is padded: not at all, with spaces or with zeros.
_TOKEN = re.compile(r"%([-_0]?)(.)|(\s+|.)", re.DOTALL)
_SHORTHANDS = {"c": "%-m/%-d/%Y, %-I:%M:%S %p", "x": "%-m/%-d/%Y", "X": "%-I:%M:%S %p"}
_MONTHS, _WEEKDAYS = list(calendar.month_name)[1:], list(calendar.day_name)
# The words that a directive may stand for, which are numbered from 1.
_WORDS = {
    "B": _MONTHS,
    "b": [name[:3] for name in _MONTHS],
    "A": _WEEKDAYS,
    "a": [name[:3] for name in _WEEKDAYS],
    "p": ["AM", "PM"],
}
_DIGITS = {"quw": 1, "degHImMSUVWy": 2, "jL": 3, "GY": 4, "f": 6, "Qs": 20}
_PATTERNS = {
    **{letter: rf" *\d{{1,{most}}}" for letters, most in _DIGITS.items() for letter in letters},
    **{letter: "|".join(words) for letter, words in _WORDS.items()},
    **dict.fromkeys("Qs", r"-?\d{1,20}"),
    **dict.fromkeys("GY", r"\d{4}"),
    "Z": r"Z|[+-]\d\d(:?\d\d)?",
    "%": "%",
}
# Directives that set the same field as another one.
_FIELDS = {"A": "u", "a": "u", "w": "u", "B": "m", "b": "m", "e": "d", "G": "Y", "g": "y", "L": "f"}
# The milliseconds that each directive counts, from the finest. The editor knows nothing below one.
_STEPS = {
    **{"LfQ": 1, "Ss": 1000, "M": 60_000, "HI": 3_600_000, "dejaAuw": _DAY},
    **{"UVW": 7 * _DAY, "mbB": 30 * _DAY, "q": 91 * _DAY, "YyGg": 365 * _DAY},
}

# The formats that can be told from the text alone, as day and month cannot be mistaken in them.
_CLOCKS = ("%H:%M:%S", "%H:%M:%S.%L", "%H:%M:%S.%f", "%H:%M")
_EVIDENT = (
    "%Y-%m-%d",
    *(
        f"%Y-%m-%d{gap}{clock}{zone}"
        for zone in ("", "Z", "%Z")
        for gap in " T"
        for clock in _CLOCKS
    ),
    *_CLOCKS,
)


class _Token(NamedTuple):
    """A directive with its ``letter``, or else ``literal`` text."""

    padding: str
    letter: str
    literal: str
    pattern: re.Pattern[str]


def parse(text: str, time_format: str) -> float | None:
    """The time in milliseconds, or ``None`` if the text does not fit the format."""
    fields, position = {}, 0
    for token in _tokens(time_format):
        if not (found := token.pattern.match(text, position)):
            return None
        position = found.end()
        if token.letter not in ("", "%"):
            fields[_FIELDS.get(token.letter, token.letter)] = _number(found[0], token)
    try:
        return _milliseconds(fields) if position == len(text) else None
    except (ValueError, OverflowError):
        return None


def spell(milliseconds: float, time_format: str) -> str:
    """The time as text, rounded to the format's precision."""
    tokens = _tokens(time_format)
    used = {token.letter for token in tokens}
    step = next((step for letters, step in _STEPS.items() if used & set(letters)), 1)
    if step <= _DAY:
        whole = round(float(milliseconds) / step) * step
    else:  # Weeks and months do not count from the epoch, and writing one rounds down.
        whole = round(milliseconds + step / 2)
    time = _EPOCH + whole * _MILLISECOND
    if "V" in used and step > _DAY:  # An ISO week belongs to the year of its Thursday.
        time += timedelta(days=4 - time.isoweekday())
    return "".join(token.literal or _spelled(time, token) for token in tokens)


def guess(text: str) -> str | None:
    """The evident format of the text, if it has one."""
    return _format_like(re.sub(r"\d", "1", text[:40]))


@lru_cache(maxsize=64)
def _format_like(pattern: str) -> str | None:
    return next((option for option in _EVIDENT if parse(pattern, option) is not None), None)


@lru_cache(maxsize=64)
def _tokens(time_format: str) -> list[_Token]:
    tokens = []
    for padding, letter, literal in _TOKEN.findall(time_format):
        if letter in _SHORTHANDS:
            tokens += _tokens(_SHORTHANDS[letter])
            continue
        if letter:
            pattern = _PATTERNS.get(letter, "(?!)")  # Nothing fits a directive that d3 lacks.
        else:
            pattern = r"(?u:\s+)" if literal.isspace() else re.escape(literal)
        tokens.append(_Token(padding, letter, literal, re.compile(pattern, re.I | re.ASCII)))
    return tokens


def _number(text: str, token: _Token) -> int:
    """What a directive's text stands for. A zone is in minutes, and a fraction in microseconds."""
    if words := _WORDS.get(token.letter):
        return [word.casefold() for word in words].index(text.casefold()) + 1
    if token.letter == "Z":
        digits = text[1:].replace(":", "").ljust(4, "0")
        minutes = 60 * int(digits[:2]) + int(digits[2:])
        return -minutes if text[0] == "-" else minutes
    if token.letter in "Lf" and token.padding in ("", "0"):
        return int(text.strip().ljust(6, "0"))
    return 1000 * int(text) if token.letter == "L" else int(text)


def _milliseconds(fields: Mapping[str, int]) -> float:
    """The time that the directives' numbers stand for. Raises ``ValueError`` if there is none."""
    if "Q" in fields:
        return float(fields["Q"])
    if "s" in fields:
        return 1000 * fields["s"] + fields.get("f", 0) / 1000
    hour = fields.get("H", fields.get("I", 0) % 12)
    if "p" in fields:
        hour = hour % 12 + 12 * (fields["p"] - 1)
    time = _day(fields).replace(
        hour=hour,
        minute=fields.get("M", 0),
        second=fields.get("S", 0),
        microsecond=fields.get("f", 0),
        tzinfo=timezone(timedelta(minutes=fields.get("Z", 0))),
    )
    return (time - _EPOCH) / _MILLISECOND


def _day(fields: Mapping[str, int]) -> datetime:
    """The date. A week, a month or a quarter stands for its first day."""
    year = fields.get("Y", 1900)
    if "y" in fields:
        year = fields["y"] + (1900 if fields["y"] > 68 else 2000)
    new_year = datetime(year, 1, 1)
    if "j" in fields:
        return new_year + timedelta(days=fields["j"] - 1)
    if "d" in fields or fields.keys().isdisjoint("UVW"):
        return datetime(year, fields.get("m", 3 * fields.get("q", 1) - 2), fields.get("d", 1))
    # Weekdays are numbered from Monday. Only the weeks of %U begin on Sunday.
    first_weekday = 7 if "U" in fields else 1
    if "V" in fields:
        first_week, week = datetime.fromisocalendar(year, 1, 1), fields["V"]
    else:
        first_week = new_year + timedelta(days=(first_weekday - new_year.isoweekday()) % 7)
        week = fields["U" if "U" in fields else "W"]
    days = (fields.get("u", first_weekday) - first_weekday) % 7
    return first_week + timedelta(weeks=week - 1, days=days)


def _spelled(time: datetime, token: _Token) -> str:
    since_epoch = (time - _EPOCH) // _MILLISECOND
    unlike_strftime = {
        "e": f"{time.day:02}",
        "L": f"{time.microsecond // 1000:03}",
        "q": str((time.month + 2) // 3),
        "Q": str(since_epoch),
        "s": str(since_epoch // 1000),
        "Z": "+0000",
    }
    text = unlike_strftime.get(token.letter) or time.strftime("%" + token.letter)
    padding = token.padding or ("_" if token.letter == "e" else "0")
    if padding == "0" or not text.isdecimal():
        return text
    return str(int(text)).rjust(len(text) if padding == "_" else 0)
