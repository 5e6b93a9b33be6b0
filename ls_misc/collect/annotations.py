"""Every annotation as a row of one compact table."""

import math
import struct
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ls_misc.collect.ledger import Ledger
from ls_misc.collect.prelabels import Prelabels
from ls_misc.collect.readings import Readings
from ls_misc.collect.reviews import Reviewers
from ls_misc.engine.data import IntArray
from ls_misc.polls.columns import Column, is_rising
from ls_misc.polls.poll import Item
from ls_misc.records import signature
from ls_misc.records.review_notes import Review
from ls_misc.records.tasks import ADDED, Annotation, Task, TaskId
from ls_misc.wording import listing, plural

# "reading" and "prelabel" are numbers that ``Readings`` and ``Prelabels`` give out.
# "our_prediction" is a prediction of ours that was accepted unchanged.
# "duplicate" is an annotation that began as a colleague's: a copy, or a reviewer's correction.
_COLUMNS = {
    "task": "i",
    "annotator": "i",
    "editor": "i",
    "project": "i",
    "reading": "i",
    "prelabel": "i",
    "id": "d",
    "created_at": "d",
    "updated_at": "d",
    "lead_time": "d",
    "cancelled": "?",
    "rejected": "?",
    "ground_truth": "?",
    "review": "?",
    "our_prediction": "?",
    "duplicate": "?",
}
_ROW = struct.Struct("=" + "".join(_COLUMNS.values()))
NOBODY = 0

AnnotationRows = NDArray[np.void]


@dataclass(frozen=True, eq=False)
class AnnotationTable:
    """Annotations, whose ``task``, ``annotator`` and ``editor`` are indices into the two lists.

    The annotator of a review is the reviewer, even where a colleague began it.

    Attributes
    ----------
    items
        Each whole task as an item. A cached table gives the next run the same objects.
    in_order
        Whether the task ids are ascending, so that polls need not sort them.
    predicted
        The other models' predictions on each task, as :meth:`Readings.of_models` gives them.
    """

    rows: AnnotationRows
    tasks: list[TaskId]
    annotators: list[Any]
    reviews: Mapping[TaskId, Sequence[Review]]
    items: list[Item]
    in_order: bool
    predicted: Mapping[TaskId, Sequence[tuple[str, int, float | None]]]
    prelabels: Prelabels

    def items_at(self, tasks: IntArray, indices: IntArray | None) -> Column[Item]:
        """These tasks as items, or the images of theirs that have these ``indices``."""
        tasks = tasks.astype(np.int64)
        if indices is None:
            return Column(self.items, tasks)
        width = int(indices.max()) + 1
        cells, codes = np.unique(tasks * width + indices, return_inverse=True)
        return Column([Item(self.tasks[c // width], c % width) for c in cells.tolist()], codes)


def tabulate(
    tasks: Iterable[Task],
    readings: Readings,
    reviewers: Reviewers,
    ledger: Ledger,
    earlier: AnnotationTable | None = None,
) -> AnnotationTable:
    """Build the table in one pass that keeps no task, so that an export can be streamed.

    The annotators and pre-labels of an ``earlier`` table keep their indices.
    """
    annotators, prelabels = (
        (earlier.annotators, earlier.prelabels) if earlier else ([None], Prelabels())
    )
    task_codes: dict[TaskId, int] = {}
    annotator_codes = {annotator: code for code, annotator in enumerate(annotators)}
    repeated: dict[TaskId, None] = {}
    reviews: dict[TaskId, Sequence[Review]] = {}
    predicted, table = {}, bytearray()
    for task in tasks:
        if task.id in task_codes:
            repeated[task.id] = None
        elif task.n_drafts:
            ledger.leave_out("draft", task.n_drafts)
        task_code = task_codes.setdefault(task.id, len(task_codes))
        if found := reviewers.reviews(task):
            reviews[task.id] = (*reviews.get(task.id, ()), *found.values())
        if task.model_predictions:
            predicted[task.id] = readings.of_models(task)
        prelabel_numbers = prelabels.of_task(task)
        for at, reading in enumerate(readings.of_task(task)):
            annotation, is_review = task.annotations[at], at in found and found[at].decides
            annotator = found[at].reviewer if is_review else annotation.annotator
            table += _ROW.pack(
                task_code,
                annotator_codes.setdefault(annotator, len(annotator_codes)),
                annotator_codes.setdefault(annotation.editor, len(annotator_codes)),
                annotation.project,
                reading,
                prelabel_numbers[at],
                annotation.id,
                annotation.created_at,
                annotation.updated_at or annotation.created_at,
                math.nan if annotation.lead_time is None else annotation.lead_time,
                annotation.cancelled,
                annotation.verdict == "rejected",
                annotation.ground_truth,
                is_review,
                _is_our_prediction(annotation, task, readings, reviewers.from_empty),
                annotator != annotation.annotator
                or (annotation.parent_annotation is not None and _is_duplicate(annotation, task)),
            )
    rows = np.frombuffer(table, np.dtype(list(_COLUMNS.items())))
    ledger.tasks, ledger.annotations = len(task_codes), len(rows)
    ledger.unlabelled_tasks = ledger.tasks - int(np.count_nonzero(np.bincount(rows["task"])))
    if repeated:
        ledger.warn(
            f"{plural(len(repeated), 'task')} came more than once, and each was counted once: "
            f"{listing(repeated)}."
        )
    ids, items = list(task_codes), list(map(Item, task_codes))
    people = list(annotator_codes)
    return AnnotationTable(rows, ids, people, reviews, items, is_rising(ids), predicted, prelabels)


def _is_duplicate(annotation: Annotation, task: Task) -> bool:
    """Whether the annotation began as a colleague's annotation."""
    parents = (one for one in task.annotations if one.id == annotation.parent_annotation)
    return any(parent.annotator != annotation.annotator for parent in parents)


def _is_our_prediction(
    annotation: Annotation, task: Task, readings: Readings, from_empty: Container[int]
) -> bool:
    """Whether the annotation is our prediction, apart from comments and the editor's defaults."""
    if annotation.signed:
        added = [item for item in annotation.result if ADDED in item]
        return not readings.deliberate_items(added) if added else annotation.unedited
    if annotation.id in from_empty:
        return not readings.deliberate_items(annotation.result)
    if not annotation.parent_prediction:
        return False
    parent = next((p for p in task.predictions if p.id == annotation.parent_prediction), None)
    if parent is None:
        return False
    if parent.was_empty_for(annotation) and not annotation.result:
        return True
    # A prediction that was updated afterwards may match the annotation only by chance.
    is_older = parent.updated_at <= annotation.created_at
    return is_older and parent.digest == signature.digest(
        readings.deliberate_items(annotation.result)
    )
