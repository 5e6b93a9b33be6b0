"""The figures on texts, and where each annotator's words differ from the consensus."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from rapidfuzz.distance import Levenshtein

from ls_misc.engine.fusion.words import Words
from ls_misc.quality.differences import OWN, RIGHT, Difference
from ls_misc.quality.distances import DistanceQuality
from ls_misc.quality.figures import Dispute, Line, Listing, Piece, Sketch, Standing
from ls_misc.wording import shortened

_LINES = 7
# A longer stretch is shown by its ends, and a text by its first differences.
_LONGEST_PIECE, _MOST_PIECES, _LONGEST_TEXT = 160, 50, 400
_GAP = " … "
_STANDINGS: dict[str, Standing] = {"insert": "extra", "delete": "missed", "replace": "relabelled"}
_WORDING = {"relabelled": "different", "extra": "extra", "missed": "missed"}
_KINDS = {"insert": "adds words", "delete": "misses words", "replace": "has other words"}


class TextQuality(DistanceQuality):
    counted = "words"

    def _describe_vote(self, row: int) -> tuple[int, str]:
        code, text = super()._describe_vote(row)
        return code, shortened(text, _LONGEST_TEXT)

    def differences(self, item: int, given: str, right: str) -> Iterator[Difference]:
        """The kinds of edit, since few words are mistaken more than once."""
        own, true, label = Words(given), Words(right), shortened(right, _LONGEST_TEXT)
        lines = [Line(RIGHT, "", [Piece(label)]), _line(OWN, true, own)]
        sketch = Sketch("words", Listing(len(lines), lines), "")
        for edit in dict.fromkeys(edit.tag for edit in Levenshtein.editops(true.keys, own.keys)):
            yield Difference(item, _KINDS[edit], given, right, sketch)

    def _dispute(self, item: int) -> Dispute:
        dispute, rows = super()._dispute(item), self._rows_of(item)
        if self.names.is_anonymous:
            return dispute
        consensus, label = Words(dispute.label), shortened(dispute.label, _LONGEST_TEXT)
        lines = [Line("Consensus", "", [Piece(label)])]
        for row in rows[:_LINES]:
            own = Words(self.show(self.poll.answers.names[self.poll.answers.codes[row]]))
            lines.append(_line(self.people[self.poll.annotators.codes[row]], consensus, own))
        sketch = Sketch("words", Listing(len(rows) + 1, lines), dispute.about or "")
        return replace(dispute, label=label, sketch=sketch)


def _line(name: str, consensus: Words, own: Words) -> Line:
    pieces = list(islice(_pieces(consensus, own), _MOST_PIECES + 1))
    if len(pieces) > _MOST_PIECES:
        pieces[-1] = Piece(_GAP)
    return Line(name, _summary(consensus, own), pieces)


def _summary(consensus: Words, own: Words) -> str:
    """How many words are different, extra and missed, as text."""
    edits = Counter(_STANDINGS[e.tag] for e in Levenshtein.editops(consensus.keys, own.keys))
    return ", ".join(f"{n:,} {_WORDING[kind]}" for kind, n in edits.items()) or "the same words"


def _pieces(consensus: Words, own: Words) -> Iterator[Piece]:
    """The annotator's text, with the words that they missed put in."""
    yield Piece(_brief(own.pieces[0]))
    steps = Levenshtein.opcodes(consensus.keys, own.keys).as_list()
    for kind, start, end, own_start, own_end in steps:
        text, low, high = (consensus, start, end) if kind == "delete" else (own, own_start, own_end)
        if kind == "delete" and own_start == len(own.keys):
            yield Piece(" ")
        yield Piece(_brief("".join(text.pieces[2 * low + 1 : 2 * high])), _STANDINGS.get(kind))
        yield Piece(_brief(text.pieces[2 * high]))


def _brief(text: str) -> str:
    """The text, or only its two ends if it is long."""
    half = _LONGEST_PIECE // 2
    return text if len(text) <= _LONGEST_PIECE else text[:half] + _GAP + text[-half:]
