"""Times as milliseconds in UTC, and as text in d3's format, which is nearly ``strftime``."""

import re
from datetime import datetime, timedelta, timezone
from functools import lru_cache

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MILLISECOND = timedelta(milliseconds=1)
# A directive may say how it is padded: not at all, with spaces or with zeros.
_DIRECTIVE = re.compile(r"%([-_0]?)(.)")
_IN_PYTHON = {"L": "f", "Z": "z", "e": "d"}
_SINCE_EPOCH = {"%Q": 1, "%s": 1000}
# The milliseconds that each directive counts. The editor knows no finer time than one.
_STEPS = {"LfQ": 1, "Ss": 1000, "M": 60_000, "HI": 3_600_000, "dej": 86_400_000}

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


def parse(text: str, time_format: str) -> float | None:
    """The time in milliseconds, or ``None`` if the text does not fit the format."""
    try:
        if time_format in _SINCE_EPOCH:
            return float(int(text) * _SINCE_EPOCH[time_format])
        time = datetime.strptime(text, _for_strptime(time_format))
        return (time.replace(tzinfo=time.tzinfo or timezone.utc) - _EPOCH) / _MILLISECOND
    except (ValueError, OverflowError, re.error):
        return None


def spell(milliseconds: float, time_format: str) -> str:
    """The time as text, rounded to the format's precision."""
    used = {letter for _, letter in _DIRECTIVE.findall(time_format)}
    step = next((step for letters, step in _STEPS.items() if used & set(letters)), 1)
    whole = round(float(milliseconds) / step) * step
    if time_format in _SINCE_EPOCH:
        return str(whole // step)
    time = _EPOCH + whole * _MILLISECOND

    def part(directive: re.Match[str]) -> str:
        padding, letter = directive.groups()
        text = time.strftime("%" + _IN_PYTHON.get(letter, letter))
        text = text[:3] if letter == "L" else text
        padding = padding or ("_" if letter == "e" else "0")
        if padding == "0" or not text.isdecimal():
            return text
        return str(int(text)).rjust(len(text) if padding == "_" else 0)

    return _DIRECTIVE.sub(part, time_format)


def guess(text: str) -> str | None:
    """The evident format of the text, if it has one."""
    return _format_like(re.sub(r"\d", "1", text[:40]))


@lru_cache(maxsize=64)
def _format_like(pattern: str) -> str | None:
    fitting = [option for option in _EVIDENT if parse(pattern, option) is not None]
    # Python reads a fraction of any length, so milliseconds and microseconds both fit.
    return min(fitting, key=lambda option: abs(len(spell(0, option)) - len(pattern)), default=None)


@lru_cache(maxsize=64)
def _for_strptime(time_format: str) -> str:
    return _DIRECTIVE.sub(lambda found: "%" + _IN_PYTHON.get(found[2], found[2]), time_format)
