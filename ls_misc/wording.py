"""Format counts, numbers, dates and labels for sentences and tables."""

from collections.abc import Iterable
from datetime import date

_LONGEST_LABEL = 60


def plural(count: int, noun: str) -> str:
    """``1 task``, ``2,000 tasks``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def about(expected: float) -> str:
    """An expected count, to two digits: ``about 1,200``, ``fewer than 1``."""
    return "fewer than 1" if expected < 1 else f"about {float(f'{expected:.2g}'):,.0f}"


def span(low: float, high: float) -> str:
    """A range of counts, to two digits: ``0 to 1,200``."""
    first, last = (float(f"{end:.2g}") for end in (low, max(high, 1)))
    return f"{first:,.0f} to {last:,.0f}"


def listing(names: Iterable[object], limit: int = 10) -> str:
    """``a, b, c``, cut short as ``a, b and 7 more``."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def percent(share: float) -> str:
    """Whole per cent, never rounded to none or to all."""
    if 0 < share <= 0.005:
        return "<1%"
    if 0.995 <= share < 1:
        return ">99%"
    return f"{share:.0%}"


def decimal(value: float) -> str:
    """Two decimals, with a true minus sign and no negative zero."""
    return f"{round(value, 2) + 0.0:.2f}".replace("-", "\N{MINUS SIGN}")


def duration(seconds: float) -> str:
    """``4.5 s``, ``45 s``, ``12 min``."""
    if seconds < 90:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    return f"{seconds / 60:,.0f} min"


def ago(seconds: float) -> str:
    """``5 seconds ago``, ``80 minutes ago``, ``3 days ago``."""
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1)):
        if seconds >= 1.5 * length:
            return f"{plural(round(seconds / length), unit)} ago"
    return "a moment ago"


def rate(count: float) -> str:
    """``0.25``, ``3.1``, ``1,200``: two digits, or a whole number from 10 up."""
    return f"{count:,.0f}" if count >= 10 else f"{count:.2g}"


def day(iso: str) -> str:
    """``3 May 2026``."""
    return f"{date.fromisoformat(iso):%d %b %Y}".lstrip("0")


def shortened(text: str, limit: int = _LONGEST_LABEL) -> str:
    """``text``, cut to ``limit`` characters with an ellipsis."""
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def quoted(label: str) -> str:
    """The shortened label in quotation marks, or ``nothing`` for an empty one."""
    return f"“{shortened(label)}”" if label else "nothing"
