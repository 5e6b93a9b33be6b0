"""Tasks, annotations and predictions. Records are small, so that millions fit in memory."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import compress, count
from operator import is_not
from typing import NamedTuple

from ls_misc.records import Json, review_notes, signature

MODEL_VERSION = "ls-misc"
# How many distinct results are remembered, so that equal ones are shared and read only once.
CACHED_RESULTS = 8192
# The key that flags an item which was added to a prediction of ours that is otherwise unchanged.
ADDED = "added"
# What one request makes is stamped within this many seconds, even in an import.
SAME_MOMENT = 1.0
# A task with this overlap goes to every annotator, even a newcomer. It is stored on users' servers.
HONEYPOT_OVERLAP = 10_000


TaskId = int | str
AnnotatorId = int | str
# The essentials of a result's items. Equal results are one shared object: never modify them.
Result = tuple[Json, ...]


class Annotation(NamedTuple):
    """One submit or skip. Times are Unix times, 0 where unknown.

    Attributes
    ----------
    signed, unedited
        Whether the result began as one of our predictions, and still has the answers we wrote,
        with nothing added but text.
    editor
        Who saved it last, if that was after it was made and not its author.
    former
        Its result before that editor came, as JSON, if we saw it then.
    verdict
        What a reviewer made of it in Label Studio Enterprise.
    project
        The project that it was pooled from, or 0 for the task's own.
    had_regions
        Whether the prediction that it began as had any.
    origins, item_ids
        What its items show of a prediction, as the functions of these names give it.
    omitted
        The questions that the prediction it began as omitted, as ``signature`` encodes them.
    """

    id: int
    annotator: AnnotatorId | None
    result: Result
    cancelled: bool = False
    ground_truth: bool = False
    created_at: float = 0.0
    updated_at: float = 0.0
    lead_time: float | None = None
    parent_prediction: int | None = None
    signed: bool = False
    unedited: bool = False
    parent_annotation: int | None = None
    editor: AnnotatorId | None = None
    former: str = ""
    verdict: str = ""
    project: int = 0
    had_regions: bool = False
    origins: str = ""
    item_ids: str = ""
    omitted: str = ""


class Prediction(NamedTuple):
    """One of our own predictions.

    Attributes
    ----------
    digest
        A hash of its answers.
    result
        Its result as JSON, if it has regions, so that we can tell how far they move.
    review_note
        The reviews of its task.
    omitted
        The questions that it leaves out, as ``signature`` encodes them.
    """

    id: int
    task: int
    digest: str
    score: float | None
    updated_at: float
    result: str = ""
    review_note: str = ""
    omitted: str = ""

    def was_empty_for(self, annotation: Annotation) -> bool:
        """Whether the annotation began as this prediction, at a time when that had no answer.

        Such an annotation has none of our ids. An empty one that never was in the editor, and so
        has no lead time, was converted from the prediction, whatever that says by now.
        """
        if annotation.signed or annotation.parent_prediction != self.id:
            return False
        if not annotation.result and annotation.lead_time is None:
            return True
        return self.digest == signature.EMPTY_DIGEST and self.updated_at <= annotation.created_at


class ModelPrediction(NamedTuple):
    """Another model's prediction. One that names no ``version`` has the empty one."""

    id: int
    version: str
    result: Result
    score: float | None = None
    created_at: float = 0.0
    item_ids: str = ""


class Proposal(NamedTuple):
    """The prediction that a task should have. Its score is that of its least certain question.

    Tasks with equal answers share one ``result``: never modify it. ``near`` is the digest of a
    stored prediction that is not worth rewriting, since its regions have barely moved.
    ``review_note`` and ``omitted`` are as in :class:`Prediction`.
    """

    result: Sequence[Json]
    score: float
    near: str = ""
    review_note: str = ""
    omitted: str = ""

    @property
    def stored_result(self) -> Sequence[Json]:
        """The result to send to the server, which also holds the note and the omissions."""
        if not (self.review_note or self.omitted):
            return self.result
        first, *rest = self.result or [signature.placeholder(self.omitted)]
        return [review_notes.with_note(first, self.review_note), *rest]


class Task(NamedTuple):
    """A task with its annotations, our ``predictions`` on it, and those of other models."""

    id: TaskId
    annotations: tuple[Annotation, ...]
    data: Json
    predictions: tuple[Prediction, ...] = ()
    updated_at: float = 0.0
    overlap: int = 1
    n_drafts: int = 0
    model_predictions: tuple[ModelPrediction, ...] = ()

    def is_from_ours(self, one: Annotation) -> bool:
        """Whether the annotation began as one of our predictions."""
        return one.signed or any(p.id == one.parent_prediction for p in self.predictions)

    @property
    def is_honeypot(self) -> bool:
        return self.overlap == HONEYPOT_OVERLAP


def changed_positions(old: Sequence[Task], new: Sequence[Task]) -> list[int]:
    """Where ``new`` has another record than ``old``. Records never change in place."""
    return [*compress(count(), map(is_not, old, new)), *range(len(old), len(new))]


def group_by_task(predictions: Iterable[Prediction]) -> dict[int, list[Prediction]]:
    """Each task's predictions, the oldest first."""
    groups: dict[int, list[Prediction]] = {}
    for prediction in sorted(predictions):
        groups.setdefault(prediction.task, []).append(prediction)
    return groups
