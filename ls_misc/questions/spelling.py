"""Which spellings are one label, as ``Cat`` and ``cat`` are, or one id, as ``1`` and ``1.0``."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from decimal import Decimal

from ls_misc.wording import listing, shortened

# An exponent needs its sign, since a code may be written 1E1.
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+][0-9]{1,2})?")
_SECTION = re.compile(r"([0-9]+)\.([1-9][0-9]?)")
_FULL_STOP = re.compile(r"(?<=\w)\.$")
# East Asian keyboards type ASCII's characters in full width.
_NARROW = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_FLOAT_ID = re.compile(r"(-?[0-9]+)\.0+")
_FRACTION = re.compile(r"[0-9]+\.[0-9]*[1-9][0-9]*")


def plain(label: str) -> str:
    """What all spellings of a label have in common: its words in lower case, or its number."""
    text = " ".join(_tidy(label).translate(_NARROW).casefold().split())
    if not _NUMBER.fullmatch(text):
        return _FULL_STOP.sub("", text)
    digits = f"{Decimal(text):f}"
    if "." in digits:
        digits = digits.rstrip("0").removesuffix(".")
    return "0" if digits == "-0" else digits


def _tidy(label: str) -> str:
    return unicodedata.normalize("NFC", label.strip())


class Spellings:
    """Finds the listed name that a text spells. ``meanings`` has the label behind each name."""

    def __init__(self, meanings: Mapping[str, Hashable]) -> None:
        self._names: dict[Callable[[str], str], dict[str, dict[Hashable, str]]] = {}
        for form in (_tidy, plain):
            names = self._names[form] = defaultdict(dict)
            for name, meaning in meanings.items():
                names[form(name)].setdefault(meaning, name)

    def find(self, text: str) -> str | None:
        """The closest name, or ``None`` if there is none or the text fits two labels alike."""
        for form, names in self._names.items():
            if len(found := names.get(form(text), {})) == 1:
                return next(iter(found.values()))
        return None


def standing_labels(counts: Mapping[str, int], named: Mapping[str, Hashable]) -> set[str]:
    """One spelling of each label: the one that an option has ``named``, or else the commonest.

    If there would be nothing left to choose between, the spellings are the labels.
    """
    named = {**{label: label for label in _sections(counts)}, **named}
    listed = Spellings(named)
    commonest: dict[str, str] = {}
    standing = set()
    for text in sorted(counts, key=lambda text: (-counts[text], len(text), text)):
        name = text if text in named else listed.find(text)
        standing.add(commonest.setdefault(plain(text), text) if name is None else name)
    return standing if len(standing) > 1 or standing <= named.keys() else set(counts)


def _sections(labels: Collection[str]) -> list[str]:
    """The labels that number the parts of an outline, where ``1.10`` comes after ``1.9``.

    A program that wrote ``1.1`` as ``1.10`` would also have written ``1.2`` as ``1.20``.
    """
    parts = defaultdict(set)
    for section in filter(None, map(_SECTION.fullmatch, labels)):
        parts[section[1]].add(int(section[2]))
    return [
        f"{chapter}.{part}"
        for chapter, own in parts.items()
        if 10 in own and any(part in own and 10 * part not in own for part in range(2, 10))
        for part in own
    ]


def whole_id(name: str) -> str:
    """An id without the ``.0`` that pandas adds to each number of a column that has a gap."""
    number = _FLOAT_ID.fullmatch(name)
    return number[1] if number else name


def id_spellings(name: str) -> list[str]:
    """The ids that a name may stand for, the closest first."""
    whole = whole_id(name)
    return list(dict.fromkeys([name, whole, f"{whole}.0"])) if whole.isdecimal() else [name]


def respelled_ids(names: Collection[str]) -> dict[str, str]:
    """The whole number for each id such as ``1.0``, if some id is written in both ways.

    Beside ``1.1``, which numbers a section or a version, ``1.0`` is an id of its own.
    """
    if ".0" not in "".join(names) or any(map(_FRACTION.fullmatch, names)):
        return {}
    whole = {name: whole_id(name) for name in names}
    if not 1 < len(set(whole.values())) < len(whole):
        return {}
    return {name: number for name, number in whole.items() if name != number}


def respelling_warnings(what: str, counts: Counter[tuple[str, str]]) -> list[str]:
    """A sentence that counts each spelling of ``what`` with the one that it was read as."""
    pairs = (
        f"{shortened(typed)!r} as {shortened(standing)!r} ({count:,})"
        for (typed, standing), count in counts.most_common()
    )
    return [f"Respelled {counts.total():,} of {what}: {listing(pairs, 5)}."] if counts else []
