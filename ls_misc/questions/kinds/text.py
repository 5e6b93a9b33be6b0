"""``TextArea``: a transcript, a caption, a short field, or only a note."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from ls_misc.engine.project_wide import project_wide_call
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import MALFORMED, UnusableAnswerError
from ls_misc.questions.kinds.fused import FusedQuestion
from ls_misc.questions.similarity import (
    Title,
    added_and_missed,
    swapped,
)

if TYPE_CHECKING:  # A project without text does not wait for the libraries that compare it.
    from ls_misc.engine.fusion.text import Texts
    from ls_misc.engine.fusion.words import Words

# About three hours of speech.
MAX_CHARACTERS = 200_000
# Separates submissions. Voting takes it for white space, so their ends need not agree.
_SEPARATOR = "\N{INFORMATION SEPARATOR TWO}"

# An optional box is a question if annotators use it as one. A note is one only if it is named.
Role = Literal["question", "optional", "note"]


@dataclass(frozen=True, kw_only=True)
class Text(FusedQuestion[str]):
    """An answer is one string, of all the submissions. To write nothing is to abstain."""

    result_type = "textarea"
    value_key = "text"

    is_required: bool = False
    role: Role = "question"

    def read_value(self, raw: object) -> str | None:
        if raw is None:
            return None
        entries: list[Any] = raw if isinstance(raw, list) else [raw]
        if not all(isinstance(entry, str) for entry in entries):
            raise UnusableAnswerError(MALFORMED)
        if sum(map(len, entries)) > MAX_CHARACTERS:
            raise UnusableAnswerError(f"text of more than {MAX_CHARACTERS:,} characters")
        texts = (entry.replace("\r\n", "\n").strip() for entry in entries)
        return _SEPARATOR.join(filter(None, texts)) or None

    def write_value(self, answer: str) -> list[str]:
        return answer.split(_SEPARATOR)

    def show(self, answer: str) -> str:
        return answer.replace(_SEPARATOR, "\n")

    def point(self, answer: str) -> Words:
        from ls_misc.engine.fusion.words import Words

        return Words(answer)

    def space(self, poll: Poll, points: Sequence[Words]) -> Texts:
        from ls_misc.engine.fusion.text import Texts

        if not points:
            return Texts.judged_by(poll.items.codes, points)
        return project_wide_call("texts", Texts.judged_by, poll.items.codes, points)

    def answer_at(self, point: Words, votes: Sequence[str]) -> str:
        return point.text

    def describe_score(self, outcome: Outcome) -> str:
        return "the share of words that are the same"

    def mistakes(
        self, outcome: Outcome, given: Sequence[str], true: Sequence[str], title: Title
    ) -> Iterator[str]:
        from rapidfuzz.distance import Levenshtein

        for pair in zip(given, true, strict=True):
            one, truth = (self.point(answer).keys for answer in pair)
            for edit, start, end, true_start, true_end in Levenshtein.opcodes(one, truth).as_list():
                written, meant = one[start:end], truth[true_start:true_end]
                if edit == "replace":
                    yield from map(swapped, written, meant)
                elif edit != "equal":
                    yield from added_and_missed(written, meant)
