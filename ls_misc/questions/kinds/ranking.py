"""``Ranker``: the entries of a list, put in order or sorted into buckets."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray
from ls_misc.engine.fusion.rankings import Rankings
from ls_misc.engine.project_wide import project_wide
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import MALFORMED, UnusableAnswerError
from ls_misc.questions.kinds.fused import FusedQuestion
from ls_misc.questions.similarity import (
    Title,
)
from ls_misc.questions.variables import as_in_editor, look_up
from ls_misc.records import Json
from ls_misc.records.items import UNSORTED
from ls_misc.wording import quoted

MAX_ENTRIES = 500
# What an untouched ranking counts for: from somebody who always leaves them so, and who never does.
_LEAST_WEIGHT, _MOST_WEIGHT = 0.02, 0.3
# JavaScript lists the keys of an object that are array indices first, in rising order.
_INDEX, _NO_INDEX = re.compile(r"0|[1-9][0-9]{0,9}"), 2**32 - 1


class Ranking(NamedTuple):
    """Each bucket that has entries, by name. ``untouched`` is as the editor first showed it."""

    buckets: tuple[tuple[str, tuple[str, ...]], ...]
    untouched: bool = False


@dataclass(frozen=True, kw_only=True)
class Ranker(FusedQuestion[Ranking]):
    """Without ``buckets``, the editor keeps the one list under the control's name.

    Attributes
    ----------
    default
        The bucket in which the entries start, if there is one.
    source, listed
        The variable that lists the entries, and their ids on one task, as the editor shows them.
    """

    result_type = value_key = "ranker"

    buckets: Sequence[str] = ()
    default: str = ""
    source: str = ""
    listed: tuple[str, ...] = ()

    @property
    def variables(self) -> Sequence[str]:
        return [self.source] if self.source else []

    @property
    def _start(self) -> str:
        """The bucket that holds the entries at first."""
        return (self.default or UNSORTED) if self.buckets else self.name

    @property
    def _columns(self) -> list[str]:
        return list(dict.fromkeys([*self.buckets, self._start]))

    def on_task(self, data: Json) -> Ranker:
        entries = look_up(self.source, data)
        entries = entries if isinstance(entries, list) else []
        ids = (as_in_editor(e["id"]) for e in entries if isinstance(e, dict) and "id" in e)
        return replace(self, listed=tuple(sorted(dict.fromkeys(ids), key=_array_index)))

    def read_value(self, raw: object) -> Ranking | None:
        if raw is None:
            return None
        if not isinstance(raw, dict) or not all(map(_is_list_of_ids, raw.values())):
            raise UnusableAnswerError(MALFORMED)
        given = {name: tuple(map(as_in_editor, ids)) for name, ids in raw.items() if ids}
        entries, n_entries = set[str]().union(*given.values()), sum(map(len, given.values()))
        if n_entries > MAX_ENTRIES:
            raise UnusableAnswerError(f"ranking of more than {MAX_ENTRIES:,} entries")
        if len(entries) < n_entries:
            raise UnusableAnswerError(MALFORMED)
        if not given.keys() <= {*self.buckets, self._start, UNSORTED}:
            raise UnusableAnswerError("bucket not in the labeling config")
        # The editor cannot show a ranking with an entry that the task lacks.
        if self.listed and (unlisted := entries.difference(self.listed)):
            known = {name: [e for e in ids if e not in unlisted] for name, ids in given.items()}
            reason = "ranked entry that the task does not list"
            raise UnusableAnswerError(reason, remainder=self.read_value(known))
        untouched = given.keys() == {UNSORTED} or given == {self._start: self.listed}
        return Ranking(tuple(sorted(given.items())), untouched) if given else None

    def is_untouched(self, item: Json) -> bool:
        """Whether a result item leaves the entries as the editor first showed them."""
        try:
            ranking = self.read([item])
        except UnusableAnswerError:
            return False
        return ranking is None or ranking.untouched

    def write_value(self, answer: Ranking) -> dict[str, list[str]]:
        filled = dict(answer.buckets)
        return {name: list(filled.get(name, ())) for name in self._columns}

    def show(self, answer: Ranking) -> str:
        """``b > a > c`` or, with buckets, ``good: b > a; bad: c``."""
        lists = ((name, " > ".join(ids)) for name, ids in self.write_value(answer).items() if ids)
        if not self.buckets:
            return "".join(ids for _, ids in lists)
        return "; ".join(f"{name}: {ids}" for name, ids in lists if name != UNSORTED)

    def value(self, answer: Ranking) -> list[str] | dict[str, list[str]]:
        lists = self.write_value(answer)
        return lists if self.buckets else lists[self.name]

    def parse(self, text: str) -> Ranking | None:
        parts = (part.partition(":")[::2] for part in text.split(";"))
        lists = parts if self.buckets else [(self.name, text)]
        split = {name.strip(): re.split(">" if ">" in ids else ",", ids) for name, ids in lists}
        return self.read_value({name: list(map(str.strip, ids)) for name, ids in split.items()})

    def point(self, answer: Ranking) -> Mapping[str, Sequence[str]]:
        return {name: ids for name, ids in answer.buckets if name != UNSORTED}

    def space(self, poll: Poll, points: Sequence[Any]) -> Rankings:
        return Rankings(has_buckets=bool(self.buckets))

    def answer_at(self, point: Mapping[str, Sequence[str]], votes: Sequence[Ranking]) -> Ranking:
        placed = {entry for ids in point.values() for entry in ids}
        seen = {entry: None for vote in votes for _, ids in vote.buckets for entry in ids}
        rest = [entry for entry in seen if entry not in placed]
        buckets = {**point, self._start: [*point.get(self._start, ()), *rest]}
        return Ranking(tuple(sorted((name, tuple(ids)) for name, ids in buckets.items() if ids)))

    def vote_weights(self, poll: Poll[Ranking]) -> FloatArray:
        """Give untouched rankings little weight, and least from one who seldom moves any."""
        untouched, who = untouched_votes(poll), poll.annotators.codes
        shares = np.bincount(who, untouched) / np.bincount(who).clip(1)
        share_untouched = project_wide("untouched", shares)[who]
        return np.where(
            untouched, np.maximum(_MOST_WEIGHT * (1 - share_untouched), _LEAST_WEIGHT), 1.0
        )

    def describe_score(self, outcome: Outcome) -> str:
        return "how alike two rankings are, from opposite to the same"

    def mistakes(
        self, outcome: Outcome, given: Sequence[Ranking], true: Sequence[Ranking], title: Title
    ) -> Iterator[str]:
        for pair in zip(given, true, strict=True):
            one, truth = map(self._places, pair)
            for entry, place in truth.items():
                if (found := one.get(entry)) != place:
                    yield f"puts {found or 'nowhere'} what belongs {place}"

    def _places(self, ranking: Ranking) -> dict[str, str]:
        """Where each entry is, in words."""
        return {
            entry: f"in {quoted(bucket)}" if self.buckets else f"in place {place}"
            for bucket, entries in self.point(ranking).items()
            for place, entry in enumerate(entries, 1)
        }


def untouched_votes(poll: Poll[Ranking]) -> BoolArray:
    """Which votes leave the entries as the editor first showed them."""
    rankings = poll.answers.names
    return np.array([ranking.untouched for ranking in rankings], bool)[poll.answers.codes]


def _array_index(key: str) -> int:
    return min(int(key), _NO_INDEX) if _INDEX.fullmatch(key) else _NO_INDEX


def _is_list_of_ids(raw: object) -> bool:
    return isinstance(raw, list) and set(map(type, raw)) <= {str, int, float} and "" not in raw
