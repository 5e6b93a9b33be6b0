"""Which annotations began as another model's prediction, and what their authors changed in it.

No one sign is enough. ``parent_prediction`` is lost with the prediction and by an import, only
the editor writes an item's ``origin``, and an export may hold no more of a prediction than its id.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray, IntArray
from ls_misc.polls.columns import Column
from ls_misc.questions.base import Question
from ls_misc.records import Json, signature
from ls_misc.records.items import CHANGED, UNTOUCHED
from ls_misc.records.tasks import CACHED_RESULTS, Annotation, Result, Task

# A control's name, which is ``None`` for relations, and the index of the image under ``perItem``.
_Slot = tuple[str | None, int]
# A digest of what a result says in each slot.
_Said = Mapping[_Slot, str]
# Stands for an answer that nobody left as it was.
_LOST = "lost"


class Start(NamedTuple):
    """The pre-label of an annotation's task, which answers the controls that it ``filled``.

    ``is_seen`` if the annotation shows that it began as that. ``is_guess`` if only the votes tell
    what the pre-label said.
    """

    version: str | None = None
    filled: frozenset[str | None] = frozenset()
    changed: frozenset[_Slot] = frozenset()
    is_seen: bool = False
    is_guess: bool = False


class Starts:
    """Numbers each distinct start. The first is that of a task without a pre-label."""

    def __init__(self) -> None:
        self._numbers = {Start(): 0}
        # Equal results are one object. Holding on to it keeps its id from being used again.
        self._digests: dict[int, tuple[_Said, Result]] = {}

    def of_task(self, task: Task) -> list[int]:
        """The number of the start of each of the task's annotations."""
        signed = [one for one in task.annotations if _has_signs(one, task)]
        if not signed and not task.model_predictions:
            return [0] * len(task.annotations)
        starts = (self._start(one, task, signed) for one in task.annotations)
        return [self._numbers.setdefault(start, len(self._numbers)) for start in starts]

    def _start(self, one: Annotation, task: Task, signed: Sequence[Annotation]) -> Start:
        if task.is_from_ours(one):
            return Start()
        said, known = self._said(one.result), task.model_predictions
        is_seen, ids = _has_signs(one, task), set(one.item_ids.split())
        if one.parent_prediction:
            known = tuple(p for p in known if p.id == one.parent_prediction)
        elif with_ids := tuple(p for p in known if not ids.isdisjoint(p.item_ids.split())):
            known, is_seen = with_ids, True
        offers = [(self._said(p.result), p.version) for p in known]
        shown, version = min(offers, key=lambda o: len(_changes(o[0], said)), default=({}, ""))
        # The prediction may have been rewritten since.
        untouched = _untouched(one)
        is_known = offers and all(shown.get(slot) == said[slot] for slot in untouched if slot[0])
        if not is_known:
            peers = [p for p in signed if one.parent_prediction in (None, p.parent_prediction)]
            if not (has_origins := any(peer.origins for peer in peers)) and len(peers) < 2:
                return Start()
            shown = self._left_untouched(peers) if has_origins else self._commonest(peers)
        filled = frozenset(control for control, _ in shown)
        return Start(version, filled, _changes(shown, said), is_seen, not (is_known or has_origins))

    def _left_untouched(self, peers: Sequence[Annotation]) -> _Said:
        """A deleted region leaves no trace, so the fullest untouched answer is the pre-label."""
        found: dict[_Slot, tuple[int, str]] = {}
        for peer in peers:
            untouched, said = _untouched(peer), self._said(peer.result)
            for item, origin in zip(peer.result, peer.origins, strict=False):
                if origin in (UNTOUCHED, CHANGED):
                    size = untouched.get(slot := _slot(item), 0)
                    own = size, said[slot] if size else _LOST
                    found[slot] = max(found.get(slot, own), own)
        return {slot: digest for slot, (_, digest) in found.items()}

    def _commonest(self, peers: Sequence[Annotation]) -> _Said:
        said = [self._said(peer.result) for peer in peers]
        slots = {slot for one in said for slot in one}
        tops = {slot: Counter(one.get(slot) for one in said).most_common(1)[0] for slot in slots}
        return {slot: top if n > 1 else _LOST for slot, (top, n) in tops.items() if top}

    def _said(self, result: Result) -> _Said:
        if id(result) not in self._digests:
            if len(self._digests) >= CACHED_RESULTS:
                self._digests.clear()
            slots = defaultdict(list)
            for item in result:
                slots[_slot(item)].append(item)
            # A relation is known by the regions at its ends.
            said = {s: signature.digest(items if s[0] else result) for s, items in slots.items()}
            self._digests[id(result)] = said, result
        return self._digests[id(result)][0]

    def n_guessed(self, numbers: IntArray) -> int:
        return int(np.array([start.is_guess for start in self._numbers])[numbers].sum())

    def on_question(
        self, question: Question, numbers: IntArray, indices: IntArray, annotators: IntArray
    ) -> tuple[Column[str | None] | None, BoolArray | None, BoolArray | None]:
        """For these starts and images, a poll's ``prelabel``, ``accepted`` and ``edited``."""
        starts, controls = list(self._numbers), set(question.controls)
        used = (starts[number] for number in np.flatnonzero(np.bincount(numbers)).tolist())
        if not any(start.is_seen and start.filled & controls for start in used):
            return None, None, None
        cells, codes = np.unique(indices * len(starts) + numbers, return_inverse=True)
        cases = [(starts[cell % len(starts)], cell // len(starts)) for cell in cells.tolist()]
        kept = np.array([s.changed.isdisjoint((c, at) for c in controls) for s, at in cases])[codes]
        seen = np.array([start.is_seen for start, _ in cases])[codes]
        if kept[seen].all():
            # A script may mark only what was accepted. Nobody must seem to accept all for that.
            # Whoever also gave the model's answer unmarked did work blind.
            offered = np.array([bool(start.filled & controls) for start, _ in cases])[codes]
            marked = np.setdiff1d(annotators[seen], annotators[offered & kept & ~seen])
            seen |= ~kept & np.isin(annotators, marked)
        versions = Column.of([start.version for start in starts])
        # The editor itself adds to a prediction, such as the default of a number.
        edited = np.array([any(c in s.filled for c, _ in s.changed) for s in starts])[numbers]
        return versions.take(np.where(seen, numbers, 0)), seen & kept, seen & (edited | ~kept)


def _has_signs(one: Annotation, task: Task) -> bool:
    return bool(one.parent_prediction or one.origins) and not task.is_from_ours(one)


def _slot(item: Json) -> _Slot:
    control, index = item.get("from_name"), item.get("item_index")
    return control if isinstance(control, str) else None, index if type(index) is int else 0


def _changes(shown: _Said, said: _Said) -> frozenset[_Slot]:
    return frozenset(slot for slot, _ in shown.items() ^ said.items())


def _untouched(one: Annotation) -> dict[_Slot, int]:
    """The slots whose items are all as the model made them, and how many each has."""
    origins: dict[_Slot, str] = defaultdict(str)
    for item, origin in zip(one.result, one.origins, strict=False):
        origins[_slot(item)] += origin
    return {slot: len(own) for slot, own in origins.items() if not own.strip(UNTOUCHED)}
