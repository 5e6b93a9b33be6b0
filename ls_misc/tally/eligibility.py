"""Every annotation as a row of one compact table, and the rules for which of them vote."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ls_misc.engine.data import BoolArray
from ls_misc.records import signature
from ls_misc.records.tasks import Annotation, AnnotatorId, Task, TaskId
from ls_misc.settings import Rules
from ls_misc.tally.answers import Ballots
from ls_misc.tally.ledger import Ledger
from ls_misc.tally.scope import choose_annotators
from ls_misc.wording import listing, plural

_COLUMNS = {
    "task": "i",
    "annotator": "i",
    "ballot": "i",
    "id": "d",
    "created_at": "d",
    "updated_at": "d",
    "lead_time": "d",
    "cancelled": "?",
    "gold": "?",
    "echo": "?",
}
_ROW = struct.Struct("=" + "".join(_COLUMNS.values()))
_NOBODY = 0

Rows = NDArray[np.void]


@dataclass(frozen=True, eq=False)
class Roll:
    """Annotations, whose ``task`` and ``annotator`` columns are indices into the two lists."""

    rows: Rows
    tasks: list[TaskId]
    annotators: list[Any]


def call_roll(tasks: Iterable[Task], ballots: Ballots, rules: Rules, ledger: Ledger) -> Roll:
    """The annotations that vote, at most one for each annotator and task."""
    roll = _read(tasks, ballots, ledger)

    def without(rows: Rows, out: BoolArray, reason: str) -> Rows:
        ledger.leave_out(reason, int(out.sum()))
        return rows[~out] if out.any() else rows

    # Sorted so, an annotator's annotations on a task stand together, with the latest last. Of
    # copies that are equally new, the last is one whose export kept its marks.
    rows = roll.rows
    keys = ("echo", "gold", "updated_at", "id", "annotator", "task")
    rows = rows[np.lexsort([rows[key] for key in keys])]
    repeated = _has_successor(rows, "task", "annotator", "id") & (rows["id"] != 0)
    rows = without(rows, repeated, "repeated annotation")
    reviewers = choose_annotators(roll.annotators, rules.reviewers, "--reviewer", ledger)
    rows["gold"] = find_gold(rows, reviewers[rows["annotator"]], rules, ledger)
    rows = without(rows, rows["cancelled"], "skipped")
    rows = without(rows, rows["annotator"] == _NOBODY, "no annotator")
    excluded = choose_annotators(
        roll.annotators, rules.exclude_annotators, "--exclude-annotator", ledger
    )
    rows = without(rows, excluded[rows["annotator"]], "excluded annotator")
    rows = without(rows, rows["echo"] & ~rows["gold"], "our own prediction, unchanged")
    if _has_successor(rows, "task", "annotator").any():
        rows = rows[np.lexsort([rows[key] for key in ("updated_at", "gold", "annotator", "task")])]
    replaced = _has_successor(rows, "task", "annotator")
    rows = without(rows, replaced, "replaced by the annotator's later annotation")
    return Roll(rows, roll.tasks, roll.annotators)


def _read(tasks: Iterable[Task], ballots: Ballots, ledger: Ledger) -> Roll:
    """One pass, which keeps no task, so that an export can be streamed through it."""
    task_codes: dict[TaskId, int] = {}
    annotator_codes: dict[AnnotatorId | None, int] = {None: _NOBODY}
    repeated: dict[TaskId, None] = {}
    table = bytearray()
    for task in tasks:
        if task.id in task_codes:
            repeated[task.id] = None
        elif task.n_drafts:
            ledger.leave_out("draft", task.n_drafts)
        task_code = task_codes.setdefault(task.id, len(task_codes))
        ballots.turn_to(task)
        for annotation in task.annotations:
            table += _ROW.pack(
                task_code,
                annotator_codes.setdefault(annotation.annotator, len(annotator_codes)),
                ballots.number(annotation.result),
                annotation.id,
                annotation.created_at,
                annotation.updated_at or annotation.created_at,
                math.nan if annotation.lead_time is None else annotation.lead_time,
                annotation.cancelled,
                annotation.ground_truth,
                annotation.unedited or (annotation.parent_prediction and _copies(annotation, task)),
            )
    rows = np.frombuffer(table, np.dtype(list(_COLUMNS.items())))
    ledger.tasks, ledger.annotations = len(task_codes), len(rows)
    ledger.unlabelled_tasks = ledger.tasks - int(np.count_nonzero(np.bincount(rows["task"])))
    if repeated:
        ledger.warnings.append(
            f"{plural(len(repeated), 'task')} came more than once, and each was counted once: "
            f"{listing(repeated)}."
        )
    return Roll(rows, list(task_codes), list(annotator_codes))


def _copies(annotation: Annotation, task: Task) -> bool:
    """Whether an annotation with no signature is still the prediction of ours that it began as.

    A prediction that ticks nothing has no item to sign. One that was updated afterwards may have
    come round to the annotation, which then is a vote, unless nobody has had it in the editor.
    """
    parent = next((p for p in task.predictions if p.id == annotation.parent_prediction), None)
    if annotation.signed or parent is None:
        return False
    if not annotation.result and annotation.lead_time is None:
        return True
    is_older = parent.updated_at <= annotation.created_at
    return is_older and parent.digest == signature.digest(annotation.result)


def _has_successor(rows: Rows, *columns: str) -> BoolArray:
    """Which rows are followed by one that is equal in these columns."""
    same = np.zeros(len(rows), bool)
    same[:-1] = np.logical_and.reduce([rows[key][1:] == rows[key][:-1] for key in columns])
    return same


# The annotations that one import makes for a task are stamped within this many seconds.
_SAME_MOMENT = 1.0


def find_gold(
    rows: NDArray[np.void], by_reviewer: BoolArray, rules: Rules, ledger: Ledger
) -> BoolArray:
    """Which of the roll's rows are ground truth: for each task, the latest that claims to be."""
    claims = np.flatnonzero(
        (_counted_flags(rows, rules, ledger) | by_reviewer) & ~rows["cancelled"]
    )
    newest_first = claims[np.lexsort([rows["id"][claims], rows["updated_at"][claims]])[::-1]]
    gold = np.zeros(len(rows), bool)
    gold[newest_first[np.unique(rows["task"][newest_first], return_index=True)[1]]] = True
    return gold


def _counted_flags(rows: NDArray[np.void], rules: Rules, ledger: Ledger) -> BoolArray:
    flagged: BoolArray = rows["gold"]
    if rules.ground_truth == "ignore" or not flagged.any():
        return np.zeros(len(rows), bool)
    if rules.ground_truth == "trust":
        if contested := int((np.bincount(rows["task"], flagged & ~rows["cancelled"]) > 1).sum()):
            ledger.warnings.append(
                f"Several annotations are flagged as ground truth on {plural(contested, 'task')}, "
                "and the latest was taken. If an import set the flags, use --ground-truth auto."
            )
        return flagged
    gold = _deliberate(rows, flagged)
    if ignored := int((flagged & ~gold).sum()):
        kept = f" {plural(int(gold.sum()), 'flag')} set on purpose did count." if gold.any() else ""
        ledger.warnings.append(
            f"Ignored the ground-truth flag on {plural(ignored, 'annotation')}, because Label "
            f"Studio sets it on whatever is imported. Those are ordinary votes.{kept} "
            "Use --ground-truth trust to count every flag, or --ground-truth ignore for none."
        )
    return gold


def _deliberate(rows: NDArray[np.void], flagged: BoolArray) -> BoolArray:
    tasks, created = rows["task"], rows["created_at"]
    flags = np.bincount(tasks, flagged)
    lone: BoolArray = flagged & (flags[tasks] == 1)
    # An import would have flagged the siblings that came with it, and a later edit is a person's.
    first_unflagged = np.full(len(flags), np.inf)
    np.minimum.at(first_unflagged, tasks[~flagged], created[~flagged])
    by_hand: BoolArray = (first_unflagged[tasks] <= created + _SAME_MOMENT) | (
        rows["updated_at"] > created + _SAME_MOMENT
    )
    n_annotated = np.count_nonzero(np.bincount(tasks))
    imported = flags.max() > 1 or (lone & ~by_hand).sum() > n_annotated / 2
    return lone & by_hand if imported else lone
