"""Check a span's offsets against its saved ``text``, which is a copy of the words that were marked.

The offsets alone cannot be trusted. Older editors and other programs count an emoji as two or CR LF
as one, and a task's text can be edited after it was marked.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from ls_misc.questions.base import UnusableAnswerError

OUTSIDE = "region outside the text"
CONTRADICTED = "span whose saved text is not at its offsets"
# The editor writes each line break as a backslash and an n.
_SPACE = re.compile(r"\s|\\n")
_FIRST_TO_LAST_LETTER = re.compile(r"\w(.*\w)?")


def locate(text: str, start: int, end: int, saved: str, *, utf16: bool = False) -> tuple[int, int]:
    """Return the span's ends in code points, or raise ``UnusableAnswerError`` if none fit.

    The ends fit if they hold the saved text, by any way of counting. Failing that, they fit if
    by just one counting they are whole words around or within it: the editor moves a selection to
    the edges of words, and may have saved the text before that. ``utf16`` says that today's editor
    counts these offsets in UTF-16 units.
    """
    wanted, candidates = comparable(saved), []
    for low, high in _by_each_counting(text, start, end, utf16):
        if comparable(text[low:high]) == wanted:
            return low, high
        candidates.append((low, high))
    if not candidates:
        raise UnusableAnswerError(OUTSIDE)
    # A text of the span's own length was not widened or narrowed, so the span has shifted.
    fitting = {
        ends for ends in candidates if len(saved) != end - start and _nests(text, *ends, wanted)
    }
    if len(fitting) > 1:
        fitting = {(low, high) for low, high in fitting if text[low:high] == text[low:high].strip()}
    if len(fitting) != 1:
        raise UnusableAnswerError(CONTRADICTED)
    return fitting.pop()


def comparable(words: str) -> str:
    """The words without what a browser's selection may change: white space, case and form."""
    return unicodedata.normalize("NFKC", _SPACE.sub("", words)).casefold()


def _by_each_counting(text: str, start: int, end: int, utf16: bool) -> Iterator[tuple[int, int]]:
    """The ends in code points by each counting that keeps them in the text, today's first."""
    for joins_crlf in (False, True):
        for in_utf16 in (utf16, not utf16):
            offsets = _offsets(text, in_utf16, joins_crlf)
            if end <= offsets[-1]:
                yield bisect_left(offsets, start), bisect_left(offsets, end)


@lru_cache(maxsize=8)
def _offsets(text: str, in_utf16: bool, joins_crlf: bool) -> Sequence[int]:
    """The offset of each code point, and of the end of the text."""
    if not (in_utf16 or joins_crlf):
        return range(len(text) + 1)
    widths = [2 if in_utf16 and ord(character) > 0xFFFF else 1 for character in text]
    for found in re.finditer("\r\n", text) if joins_crlf else ():
        widths[found.start()] = 0
    return list(accumulate(widths, initial=0))


def _nests(text: str, start: int, end: int, saved: str) -> bool:
    """Whether a span is of whole words, and holds the saved letters or lies within them."""
    if _cuts_word(text, start) or _cuts_word(text, end):
        return False
    covered, letters = comparable(text[start:end]), _FIRST_TO_LAST_LETTER.search(saved)
    return (letters[0] if letters else saved) in covered or covered in saved


def _cuts_word(text: str, position: int) -> bool:
    """Whether a position is between two letters or digits. Scripts without case may lack spaces."""
    around = text[max(position - 1, 0) : position + 1]
    return len(around) == 2 and all(c.isdigit() or c.islower() or c.isupper() for c in around)
