"""How alike two answers are, and what is wrong with one, for each kind of question."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ls_misc.engine.data import FloatArray
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.regions import RegionOutcome
from ls_misc.questions.base import Question
from ls_misc.questions.kinds.date import Date
from ls_misc.questions.kinds.fused import FusedQuestion
from ls_misc.questions.kinds.multiple_choice import MultipleChoice
from ls_misc.questions.kinds.number import Number
from ls_misc.questions.kinds.ranking import Ranker
from ls_misc.questions.kinds.rating import Rating
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.questions.kinds.taxonomy import Taxonomy
from ls_misc.questions.kinds.text import Text
from ls_misc.questions.regions.question import Regions, show_naming
from ls_misc.questions.regions.relations import Relations
from ls_misc.wording import quoted

Answers = Sequence[Any]


@dataclass(frozen=True)
class Yardstick:
    """Answers are right or wrong. ``measure`` says what a score is."""

    question: Any
    outcome: Outcome
    title: Callable[[str], str] = str

    @property
    def measure(self) -> str:
        return "the share of answers that are the same"

    def compare(self, given: Answers, true: Answers) -> FloatArray:
        """For each pair its hits, its trials, and a gap that tells near misses from far ones."""
        hits = self.question.credit(self.outcome, given, true)
        return np.column_stack([hits, np.ones(len(hits)), self.gaps(given, true, hits)])

    def gaps(self, given: Answers, true: Answers, hits: FloatArray) -> FloatArray:
        return 1 - hits

    def mistakes(self, given: Answers, true: Answers) -> Iterator[str]:
        """What is wrong with these answers, none of which is right."""
        return map(_swap, map(self.show, given), map(self.show, true))

    def show(self, answer: Any) -> str:
        return self.title(self.question.show(answer))


class _Scale(Yardstick):
    def gaps(self, given: Answers, true: Answers, hits: FloatArray) -> FloatArray:
        is_choice = isinstance(self.question, SingleChoice)
        place: Callable[[Any], float] = self.question.options.index if is_choice else float
        return np.array([(place(a) - place(b)) ** 2 for a, b in zip(given, true, strict=True)])


class _Numbers(_Scale):
    @property
    def measure(self) -> str:
        return f"the share of answers that are within {self.outcome.tolerance:.3g} of each other"

    def mistakes(self, given: Answers, true: Answers) -> Iterator[str]:
        return (f"is too {'high' if a > b else 'low'}" for a, b in zip(given, true, strict=True))


class _Dates(Yardstick):
    def mistakes(self, given: Answers, true: Answers) -> Iterator[str]:
        moments = self.question.space(self.outcome.poll, [*given, *true]).moments
        for one, truth in zip(given, true, strict=True):
            late = moments.get(one, np.nan) - moments.get(truth, np.nan)
            yield (
                "is too late" if late > 0 else "is too early" if late < 0 else "writes it otherwise"
            )


class _Options(Yardstick):
    def gaps(self, given: Answers, true: Answers, hits: FloatArray) -> FloatArray:
        return _f1(given, true, _in_common(given, true))[:, 2]

    def mistakes(self, given: Answers, true: Answers) -> Iterator[str]:
        for one, truth in zip(given, true, strict=True):
            extra, missed = (
                [self.show([entry]) for entry in own if entry not in other]
                for own, other in ((one, truth), (truth, one))
            )
            is_swap = len(extra) == len(missed) == 1
            yield from map(_swap, extra, missed) if is_swap else _faults(extra, missed)


class _Links(_Options):
    """An answer has each link on a task, after the pair of regions that it joins."""

    measure = "the F1 of the links between the regions of the consensus"

    def compare(self, given: Answers, true: Answers) -> FloatArray:
        return _f1(given, true, _in_common(given, true))

    def show(self, answer: Any) -> str:
        return super().show([link for _, link in answer])


class _Distances(Yardstick):
    def compare(self, given: Answers, true: Answers) -> FloatArray:
        question: FusedQuestion = self.question
        points = (map(question.point, answers) for answers in (given, true))
        gaps = np.fromiter(map(question.space(self.outcome.poll, ()).distance, *points), float)
        return np.column_stack([1 - gaps, np.ones(len(gaps)), gaps])


class _Texts(_Distances):
    measure = "the share of words that are the same"

    def mistakes(self, given: Answers, true: Answers) -> Iterator[str]:
        from rapidfuzz.distance import Levenshtein

        for pair in zip(given, true, strict=True):
            one, truth = (self.question.point(answer).keys for answer in pair)
            for kind, start, end, low, high in Levenshtein.opcodes(one, truth).as_list():
                if kind == "replace":
                    yield from map(_swap, one[start:end], truth[low:high])
                elif kind != "equal":
                    yield from _faults(one[start:end], truth[low:high])


class _Rankings(_Distances):
    measure = "how alike two rankings are, from opposite to the same"

    def mistakes(self, given: Answers, true: Answers) -> Iterator[str]:
        for pair in zip(given, true, strict=True):
            one, truth = map(self._places, pair)
            for entry, place in truth.items():
                if (found := one.get(entry)) != place:
                    yield f"puts {found or 'nowhere'} what belongs {place}"

    def _places(self, ranking: Any) -> dict[str, str]:
        return {
            entry: f"in {quoted(bucket)}" if self.question.buckets else f"in place {place}"
            for bucket, entries in self.question.point(ranking).items()
            for place, entry in enumerate(entries, 1)
        }


class _Drawings(Yardstick):
    @property
    def measure(self) -> str:
        return f"the F1 of regions, which match with the same label and {self.question.shape.match}"

    def pair_off(self, given: Answers, true: Answers, *, by_label: bool) -> Answers:
        from ls_misc.questions.regions.drawings import pair_off

        assert isinstance(self.outcome, RegionOutcome)
        return pair_off(given, true, self.question.shape, self.outcome.geometry, by_label=by_label)

    def compare(self, given: Answers, true: Answers) -> FloatArray:
        return _f1(given, true, list(map(len, self.pair_off(given, true, by_label=True))))

    def mistakes(self, given: Answers, true: Answers) -> Iterator[str]:
        left = self.pair_off(given, true, by_label=True)
        given, true = _unmatched(given, true, left)
        swaps = self.pair_off(given, true, by_label=False)
        yield from (_swap(*map(self._label, match)) for matches in swaps for match in matches)
        for extra, missed in zip(*_unmatched(given, true, swaps), strict=True):
            yield from _faults(list(map(self._label, extra)), list(map(self._label, missed)))

    def _label(self, region: Any) -> str:
        if region.label is None:
            return "an unknown label"
        return self.title(show_naming(region.label)) or "region"


_BY_KIND: dict[type[Question], type[Yardstick]] = {
    Rating: _Scale,
    Number: _Numbers,
    Date: _Dates,
    MultipleChoice: _Options,
    Taxonomy: _Options,
    Relations: _Links,
    Text: _Texts,
    Ranker: _Rankings,
    Regions: _Drawings,
}


def yardstick_for(question: Question, outcome: Outcome) -> Yardstick:
    usual = _Scale if question.scale == "ordinal" else Yardstick
    return _BY_KIND.get(type(question), usual)(question, outcome)


def _f1(given: Answers, true: Answers, hits: Sequence[int]) -> FloatArray:
    trials = np.add(list(map(len, given)), list(map(len, true))) / 2
    return np.column_stack([hits, trials, (trials - hits) / np.maximum(trials, 0.5)])


def _in_common(given: Answers, true: Answers) -> list[int]:
    return [len(set(one) & set(truth)) for one, truth in zip(given, true, strict=True)]


def _unmatched(given: Answers, true: Answers, matches: Answers) -> tuple[Answers, Answers]:
    taken = [{id(region) for match in found for region in match} for found in matches]
    first, second = (
        [[r for r in drawing if id(r) not in ids] for drawing, ids in zip(side, taken, strict=True)]
        for side in (given, true)
    )
    return first, second


def _swap(given: str, true: str) -> str:
    return f"gives {quoted(given)} for {quoted(true)}"


def _faults(extra: Sequence[str], missed: Sequence[str]) -> list[str]:
    return [f"adds {quoted(one)}" for one in extra] + [f"misses {quoted(one)}" for one in missed]
