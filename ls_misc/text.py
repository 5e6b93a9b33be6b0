"""Small pieces of wording that many messages share."""

from collections.abc import Iterable


def plural(count: int, noun: str) -> str:
    """``1 task``, ``2,000 tasks``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: Iterable[object], limit: int = 10) -> str:
    """``a, b, c``, cut short as ``a, b and 7 more``."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more
