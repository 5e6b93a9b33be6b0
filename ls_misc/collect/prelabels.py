"""Which annotations began as another model's prediction, and what their authors changed in it.

No single field tells. ``parent_prediction`` is lost with the prediction and by an import, only
the editor writes an item's ``origin``, and an export may hold no more of a prediction than its id.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray, IntArray
from ls_misc.engine.project_wide import project_wide
from ls_misc.polls.columns import Column
from ls_misc.questions.base import Question
from ls_misc.records import Json, signature
from ls_misc.records.items import CHANGED, UNTOUCHED
from ls_misc.records.tasks import CACHED_RESULTS, Annotation, AnnotatorId, Result, Task

# A control's name, which is ``None`` for relations, and the index of the image under ``perItem``.
_Slot = tuple[str | None, int]
# The digest of a result's answer in each slot.
_Digests = Mapping[_Slot, str]
# The digest of a pre-label's answer that every annotator changed.
_UNKNOWN = "lost"


class Prelabel(NamedTuple):
    """The pre-label of an annotation's task, and what the annotation changed in it.

    Attributes
    ----------
    filled
        The controls that the pre-label answers.
    is_seen
        Whether the annotation shows that it began as the pre-label.
    is_guess
        Whether the prediction is missing, so that its answers were inferred from the votes.
    """

    version: str | None = None
    filled: frozenset[str | None] = frozenset()
    changed: frozenset[_Slot] = frozenset()
    is_seen: bool = False
    is_guess: bool = False


class Prelabels:
    """Gives each distinct :class:`Prelabel` a number. The number 0 stands for none."""

    def __init__(self) -> None:
        self._numbers = {Prelabel(): 0}
        # Equal results are one object. Holding on to it keeps its id from being used again.
        self._digests: dict[int, tuple[_Digests, Result]] = {}

    def of_task(self, task: Task) -> list[int]:
        """The number of the pre-label of each of the task's annotations."""
        prefilled = [one for one in task.annotations if _shows_prelabel(one, task)]
        if not prefilled and not task.model_predictions:
            return [0] * len(task.annotations)
        prelabels = (self._prelabel(one, task, prefilled) for one in task.annotations)
        return [self._numbers.setdefault(prelabel, len(self._numbers)) for prelabel in prelabels]

    def _prelabel(self, one: Annotation, task: Task, prefilled: Sequence[Annotation]) -> Prelabel:
        if task.is_from_ours(one):
            return Prelabel()
        answers, known = self._slot_digests(one.result), task.model_predictions
        is_seen, ids = _shows_prelabel(one, task), set(one.item_ids.split())
        if one.parent_prediction:
            known = tuple(p for p in known if p.id == one.parent_prediction)
        elif with_ids := tuple(p for p in known if not ids.isdisjoint(p.item_ids.split())):
            known, is_seen = with_ids, True
        candidates = [(self._slot_digests(p.result), p.version) for p in known]
        shown, version = min(
            candidates, key=lambda candidate: len(_changes(candidate[0], answers)), default=({}, "")
        )
        # The prediction may have been rewritten since.
        untouched = [slot for slot in _untouched(one) if slot[0]]
        is_guess = False
        if not candidates or any(shown.get(slot) != answers[slot] for slot in untouched):
            alike = [p for p in prefilled if one.parent_prediction in (None, p.parent_prediction)]
            if any(annotation.origins for annotation in alike):
                shown = self._left_untouched(alike)
            elif len(alike) >= 2:
                shown, is_guess = self._commonest(alike), True
            else:
                return Prelabel()
        filled = frozenset(control for control, _ in shown)
        return Prelabel(version, filled, _changes(shown, answers), is_seen, is_guess)

    def _left_untouched(self, colleagues: Sequence[Annotation]) -> _Digests:
        """Infer the pre-label from the items whose origin says that nobody changed them.

        A deleted region leaves no trace, so the answer with the most such items is taken.
        """
        found: dict[_Slot, tuple[int, str]] = {}
        for colleague in colleagues:
            untouched, answers = _untouched(colleague), self._slot_digests(colleague.result)
            for item, origin in zip(colleague.result, colleague.origins, strict=False):
                if origin in (UNTOUCHED, CHANGED):
                    size = untouched.get(slot := _slot(item), 0)
                    own = size, answers[slot] if size else _UNKNOWN
                    found[slot] = max(found.get(slot, own), own)
        return {slot: digest for slot, (_, digest) in found.items()}

    def _commonest(self, colleagues: Sequence[Annotation]) -> _Digests:
        """Infer the pre-label as the commonest answer in each slot, if it occurs twice."""
        answers = [self._slot_digests(colleague.result) for colleague in colleagues]
        slots = {slot for one in answers for slot in one}
        tops = {slot: Counter(one.get(slot) for one in answers).most_common(1)[0] for slot in slots}
        return {slot: top if n > 1 else _UNKNOWN for slot, (top, n) in tops.items() if top}

    def _slot_digests(self, result: Result) -> _Digests:
        if id(result) not in self._digests:
            if len(self._digests) >= CACHED_RESULTS:
                self._digests.clear()
            slots = defaultdict(list)
            for item in result:
                slots[_slot(item)].append(item)
            # A relation is known by the regions at its ends.
            answers = {s: signature.digest(items if s[0] else result) for s, items in slots.items()}
            self._digests[id(result)] = answers, result
        return self._digests[id(result)][0]

    def n_guessed(self, numbers: IntArray) -> int:
        """Count the pre-labels among ``numbers`` that were inferred from the votes."""
        return int(np.array([prelabel.is_guess for prelabel in self._numbers])[numbers].sum())

    def on_question(
        self,
        question: Question,
        numbers: IntArray,
        indices: IntArray,
        annotators: Column[AnnotatorId],
    ) -> tuple[Column[str | None] | None, BoolArray | None, BoolArray | None]:
        """Return a poll's ``prelabel``, ``accepted`` and ``edited`` columns.

        The arrays have each vote's pre-label number, image index and annotator.
        """
        prelabels, controls = list(self._numbers), set(question.controls)
        used = (prelabels[number] for number in np.flatnonzero(np.bincount(numbers)).tolist())
        is_used = any(prelabel.is_seen and prelabel.filled & controls for prelabel in used)
        if not (project_wide(("pre-labelled", question.name), is_used) or is_used):
            return None, None, None
        cells, codes = np.unique(indices * len(prelabels) + numbers, return_inverse=True)
        cases = [
            (prelabels[cell % len(prelabels)], cell // len(prelabels)) for cell in cells.tolist()
        ]
        kept = np.array([s.changed.isdisjoint((c, at) for c in controls) for s, at in cases])[codes]
        seen = np.array([prelabel.is_seen for prelabel, _ in cases])[codes]
        linked: list[AnnotatorId] = []
        if kept[seen].all():
            # A script may link only accepted annotations to their prediction, so that everybody
            # seems to accept all. Count those people's other annotations as changed pre-labels,
            # except for somebody who also gave the model's answer without a link, and so unaided.
            offered = np.array([bool(prelabel.filled & controls) for prelabel, _ in cases])[codes]
            who = annotators.codes
            linked = [
                annotators.names[x] for x in np.setdiff1d(who[seen], who[offered & kept & ~seen])
            ]
        seen |= ~kept & annotators.holds(project_wide(("linked", question.name), linked))
        versions = Column.of([prelabel.version for prelabel in prelabels])
        # The editor itself adds to a prediction, such as the default of a number.
        edited = np.array([any(c in s.filled for c, _ in s.changed) for s in prelabels])[numbers]
        return versions.take(np.where(seen, numbers, 0)), seen & kept, seen & (edited | ~kept)


def _shows_prelabel(one: Annotation, task: Task) -> bool:
    """Whether the annotation shows that it began as another model's prediction."""
    return bool(one.parent_prediction or one.origins) and not task.is_from_ours(one)


def _slot(item: Json) -> _Slot:
    control, index = item.get("from_name"), item.get("item_index")
    return control if isinstance(control, str) else None, index if type(index) is int else 0


def _changes(shown: _Digests, answers: _Digests) -> frozenset[_Slot]:
    return frozenset(slot for slot, _ in shown.items() ^ answers.items())


def _untouched(one: Annotation) -> dict[_Slot, int]:
    """The slots whose items are all as the model made them, and how many each has."""
    origins: dict[_Slot, str] = defaultdict(str)
    for item, origin in zip(one.result, one.origins, strict=False):
        origins[_slot(item)] += origin
    return {slot: len(own) for slot, own in origins.items() if not own.strip(UNTOUCHED)}
