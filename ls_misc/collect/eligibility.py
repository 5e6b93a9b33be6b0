"""Which annotations vote, and which are ground truth.

Label Studio flags every imported annotation as ground truth, unless the import says otherwise. By
hand, only one annotation of a task can be flagged: setting the flag clears it on the others.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from ls_misc.collect.annotations import NOBODY, AnnotationRows, AnnotationTable
from ls_misc.collect.ledger import Ledger
from ls_misc.collect.readings import Readings
from ls_misc.collect.scope import choose_annotators, saved_too_late
from ls_misc.engine.data import BoolArray, IntArray
from ls_misc.engine.project_wide import project_wide
from ls_misc.records.tasks import SAME_MOMENT, TaskId
from ls_misc.settings import Rules
from ls_misc.wording import listing, plural


def eligible(
    table: AnnotationTable, readings: Readings, rules: Rules, ledger: Ledger
) -> AnnotationTable:
    """Keep the annotations that vote: one for each annotator and task, and every review.

    Every review is ground truth, as a later one may leave out a question that an earlier settled.
    """

    def without(rows: AnnotationRows, out: BoolArray, reason: str) -> AnnotationRows:
        ledger.leave_out(reason, int(out.sum()))
        return rows.compress(~out) if out.any() else rows

    # Sorted so, an annotator's annotations on a task stand together, with the latest last. Of
    # copies that are equally new, the last is one whose export kept its flag and ids.
    rows = _sorted(table.rows, "id", "updated_at", "ground_truth", "our_prediction")
    repeated = _has_successor(rows, "task", "annotator", "id") & (rows["id"] != 0)
    rows = without(rows, repeated, "repeated annotation")
    excluded = choose_annotators(
        table.annotators, rules.exclude_annotators, "--exclude-annotator", ledger
    )
    late, edited_late = saved_too_late(rows, table.annotators, rules, ledger)
    # Only all of the flags together show whether an import set them.
    rows["ground_truth"] = (
        _counted_flags(rows, rules, ledger) & ~excluded[rows["editor"]] & ~edited_late
    )
    rows = without(rows, late, "excluded since a date")
    rows = without(rows, rows["cancelled"], "skipped")
    rows = without(rows, rows["rejected"], "rejected in review")
    rows = without(rows, rows["annotator"] == NOBODY, "no annotator")
    rows = without(rows, excluded[rows["annotator"]], "excluded annotator")
    if rules.ground_truth == "auto":
        rows["ground_truth"] &= ~_contested(rows, table.tasks, readings, ledger)
    settles = rows["ground_truth"] | rows["review"]
    rows["ground_truth"][settles] = rows["review"][settles] | latest(
        rows[settles], rows["task"][settles]
    )
    rows = without(
        rows, rows["our_prediction"] & ~rows["ground_truth"], "our own prediction, unchanged"
    )
    if _has_successor(rows, "task", "annotator").any():
        rows["ground_truth"] &= ~_redone_by_author(rows, rules.guideline_changed_at)
        rows = _sorted(rows, "ground_truth", "updated_at")
    replaced = _has_successor(rows, "task", "annotator") & ~rows["ground_truth"]
    rows = without(rows, replaced, "replaced by the annotator's later annotation")
    return replace(table, rows=rows)


def _redone_by_author(rows: AnnotationRows, changed_at: float | None) -> BoolArray:
    """Which rows are from before a change of guideline, where their author has a later one."""
    if changed_at is None:
        return np.zeros(len(rows), bool)
    cells, is_later = _cells(rows), rows["updated_at"] >= changed_at
    return ~is_later & np.isin(cells, cells[is_later])


def _cells(rows: AnnotationRows) -> IntArray:
    """A number for each row, which sorts by task and then by annotator."""
    cells: IntArray = rows["task"].astype(np.int64) << 32 | rows["annotator"]
    return cells


def _sorted(rows: AnnotationRows, *ties: str) -> AnnotationRows:
    """A copy, by task and annotator. Few rows share both, and only those are sorted by ``ties``."""
    cells = _cells(rows)
    order = np.argsort(cells, kind="stable")
    shared = np.flatnonzero(np.diff(cells[order]) == 0)
    tied = np.union1d(shared, shared + 1)
    few = order[tied]
    order[tied] = few[np.lexsort([*(rows[key][few] for key in reversed(ties)), cells[few]])]
    return rows.take(order)


def _has_successor(rows: AnnotationRows, *columns: str) -> BoolArray:
    """Which rows are followed by one that is equal in these columns."""
    same = np.zeros(len(rows), bool)
    same[:-1] = np.logical_and.reduce([rows[key][1:] == rows[key][:-1] for key in columns])
    return same


def latest(rows: AnnotationRows, groups: IntArray) -> BoolArray:
    """Which of the rows is the latest of its group."""
    newest_first = np.lexsort([rows["id"], rows["updated_at"]])[::-1]
    found = np.zeros(len(rows), bool)
    found[newest_first[np.unique(groups[newest_first], return_index=True)[1]]] = True
    return found


def _counted_flags(rows: AnnotationRows, rules: Rules, ledger: Ledger) -> BoolArray:
    """Which rows have a ground-truth flag that counts under ``--ground-truth``."""
    flagged: BoolArray = rows["ground_truth"]
    if rules.ground_truth == "ignore" or not flagged.any():
        return np.zeros(len(rows), bool)
    if rules.ground_truth == "trust":
        if contested := int((np.bincount(rows["task"], flagged & ~rows["cancelled"]) > 1).sum()):
            ledger.warn(
                f"Several annotations are flagged as ground truth on {plural(contested, 'task')}, "
                "and the latest was taken. If an import set the flags, use --ground-truth auto.",
                names_people=False,
            )
        return flagged
    counted = _set_on_purpose(rows, flagged)
    if ignored := int((flagged & ~counted).sum()):
        n_counted = int(counted.sum())
        kept = f" {plural(n_counted, 'flag')} set on purpose did count." if n_counted else ""
        ledger.warn(
            f"Ignored the ground-truth flag on {plural(ignored, 'annotation')}, because Label "
            f"Studio sets it on whatever is imported. Those are ordinary votes.{kept} "
            "Use --ground-truth trust to count every flag, or --ground-truth ignore for none.",
            names_people=False,
        )
    return counted


def _contested(
    rows: AnnotationRows, tasks: Sequence[TaskId], readings: Readings, ledger: Ledger
) -> BoolArray:
    """Which rows are on a task whose ground truths, each from its own project, disagree."""
    flagged = rows[rows["ground_truth"]]
    flagged = flagged[np.bincount(flagged["task"])[flagged["task"]] > 1]
    if not len(flagged):
        return np.zeros(len(rows), bool)
    answers: dict[int, set[Hashable]] = defaultdict(set)
    for task, own in zip(
        flagged["task"].tolist(), readings.answers(flagged["reading"]), strict=True
    ):
        answers[task].add(own)
    if contested := [task for task, own in answers.items() if len(own) > 1]:
        ledger.warn(
            f"The projects' ground truths differ on {plural(len(contested), 'task')}, and are "
            f"ordinary votes there: {listing(tasks[at] for at in contested)}. Correct them."
        )
    return np.isin(rows["task"], contested)


def _set_on_purpose(rows: AnnotationRows, flagged: BoolArray) -> BoolArray:
    """Which of the flags were set by a person, and not by an import."""
    tasks, created = rows["task"], rows["created_at"]
    if rows["project"].any():  # A pooled task may have been flagged in each of its projects.
        tasks = np.unique(rows[["task", "project"]], return_inverse=True)[1]
    flags = np.bincount(tasks, flagged)
    lone: BoolArray = flagged & (flags[tasks] == 1)
    # An import would have flagged the siblings that came with it, and a later edit is a person's.
    first_unflagged = np.full(len(flags), np.inf)
    np.minimum.at(first_unflagged, tasks[~flagged], created[~flagged])
    by_hand: BoolArray = (first_unflagged[tasks] <= created + SAME_MOMENT) | (
        rows["updated_at"] > created + SAME_MOMENT
    )
    n_annotated = np.count_nonzero(np.bincount(tasks))
    imported = flags.max() > 1 or (lone & ~by_hand).sum() > n_annotated / 2
    return lone & by_hand if project_wide("imported flags", imported) else lone
