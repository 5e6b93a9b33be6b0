"""Warnings for names that look alike and still count as different, such as the ids 007 and 7."""

import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from ls_misc.questions.spelling import plain
from ls_misc.wording import listing

_NOT_A_PERSON = re.compile(r"(?i)(gold|(ground.?)?truth|majority|consensus|final)(.?(vote|label))?")


def lookalike_warnings(what: str, names: Iterable[object]) -> list[str]:
    """A warning, if some of the names are alike. ``what`` says what they name."""
    groups = defaultdict(list)
    for name in sorted(map(str, names)):
        groups[_plain(name)].append(repr(name))
    alike = [" and ".join(group) for group in groups.values() if len(group) > 1]
    hint = "If they are not, spell them alike."
    return [f"These count as different {what}: {listing(alike, 5)}. {hint}"] if alike else []


def non_person_warnings(annotators: Iterable[object]) -> list[str]:
    """A warning for each annotator whose name is that of a majority or of the right answer."""
    return [
        f"{name!r} votes like any annotator. If it is not one, pass "
        f"--exclude-annotator {shlex.quote(name)}"
        for name in map(str, annotators)
        if _NOT_A_PERSON.fullmatch(name)
    ]


def retyped_ids(names: Iterable[object]) -> set[str]:
    """Return the ids that spell one number in several ways, such as 7, 7.0 and 007."""
    ids = list(map(str, names))
    lines = "\n".join(["", *ids, ""])
    if "\n0" not in lines and ".0\n" not in lines and lines.isascii():
        return set()
    odd = {
        name: _plain(name)
        for name in ids
        if name[-2:] == ".0" or name[:1] == "0" or (name.isdecimal() and not name.isascii())
    }
    originals = set(odd.values()).intersection(ids)
    return {*originals, *(name for name, number in odd.items() if number in originals)}


def _plain(name: str) -> str:
    return plain(unicodedata.normalize("NFKC", name)).rstrip(".")
