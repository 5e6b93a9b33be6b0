"""Carry out a plan on a live server.

Writes go one at a time. Deleting by model version would be quicker, but it holds SQLite's lock
long enough to make annotators' submits fail.
"""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from ls_misc.errors import NotFoundError, ServerError
from ls_misc.records.tasks import Prediction, Proposal
from ls_misc.studio.changes import prediction_count
from ls_misc.studio.client import Studio
from ls_misc.studio.plan import Plan, make_plan
from ls_misc.wording import plural

logger = logging.getLogger(__name__)

T = TypeVar("T")

BULK_SIZE = 5000
# A bulk import recounts every task in the project. For this many, that costs one single write.
_TASKS_PER_WRITE = 100
_PROGRESS_SECONDS = 5
# Scores get this long in every push, so that a steady stream of votes cannot starve them.
RESCORE_SECONDS = 0.3


@dataclass
class Pushed:
    """What was written, and our predictions as they now stand, by task."""

    created: int = 0
    updated: int = 0
    removed: int = 0
    predictions: dict[int, Prediction] = field(default_factory=dict)
    deleted_tasks: list[int] = field(default_factory=list)
    refused: dict[int, str] = field(default_factory=dict)


def push(
    studio: Studio,
    project: int,
    plan: Plan,
    n_tasks: int,
    give_way: Callable[[], bool] | None = None,
) -> Pushed:
    """Apply ``plan``, wrong labels first and mere scores last.

    Once ``give_way`` says that newer votes are waiting, the scores that are left are deferred.
    """
    writer = _Writer(studio, project)
    standing = (*plan.unchanged, *plan.deferred, *(prediction for prediction, _ in plan.rescore))
    writer.done.predictions = {prediction.task: prediction for prediction in standing}
    for prediction, proposal in _with_progress(plan.relabel, "Relabelled"):
        writer.update(prediction, proposal)
    for prediction in _with_progress(plan.remove, "Removed"):
        writer.remove(prediction)
    missing = plan.create
    if len(missing) > 3 + n_tasks / _TASKS_PER_WRITE:
        missing = writer.create_in_bulk(missing)
    for task, proposal in _with_progress(missing.items(), "Created"):
        writer.create(task, proposal)
    started = time.monotonic()
    for count, (prediction, proposal) in enumerate(_with_progress(plan.rescore, "Rescored")):
        if give_way and time.monotonic() - started > RESCORE_SECONDS and give_way():
            plan.defer_scores_after(count)
            break
        writer.update(prediction, proposal)
    if writer.done.created:
        writer.remove_duplicates()
    return writer.done


@dataclass
class _Writer:
    studio: Studio
    project: int
    done: Pushed = field(default_factory=Pushed)

    def update(self, prediction: Prediction, proposal: Proposal) -> None:
        try:
            prediction = self.studio.update_prediction(prediction, proposal)
            self.done.updated += 1
        except NotFoundError:
            self.create(prediction.task, proposal)
            return
        except ServerError as error:
            self._note_refusal(prediction.task, error)
        self.done.predictions[prediction.task] = prediction

    def remove(self, prediction: Prediction) -> None:
        self.studio.delete_prediction(prediction)
        self.done.removed += 1

    def create(self, task: int, proposal: Proposal) -> None:
        """There is no upsert, so look for the result of a failed call before repeating it."""
        try:
            self.done.predictions[task] = self.studio.persist(
                lambda: self.studio.create_prediction(task, proposal),
                landed=lambda: min(self.studio.predictions(self.project, task), default=None),
            )
            self.done.created += 1
        except ServerError as error:
            self._note_refusal(task, error)

    def remove_duplicates(self) -> None:
        """A run that shares no lock with us, on another machine say, may have made them too."""
        if prediction_count(self.studio, self.project).total <= len(self.done.predictions):
            return
        oldest: dict[int, Prediction] = {}
        for prediction in sorted(self.studio.predictions(self.project)):
            if oldest.setdefault(prediction.task, prediction) is not prediction:
                self.remove(prediction)
        self.done.predictions = oldest

    def _note_refusal(self, task: int, error: ServerError) -> None:
        """One bad task does not cost the others their predictions. Any other error ends the run."""
        if error.status != 400:
            raise error
        if any(self.studio.tasks(self.project, ids=[task])):
            self.done.refused[task] = str(error)
        else:
            self.done.deleted_tasks.append(task)

    def create_in_bulk(self, proposals: Mapping[int, Proposal]) -> dict[int, Proposal]:
        """Import in batches, and return what the server left out.

        Bulk import silently drops some forms that the editor itself produces, such as nested
        choices. A single call takes them.
        """
        logger.info("Creating %s", plural(len(proposals), "prediction"))
        entries, missing = iter(proposals.items()), {}
        while batch := dict(islice(entries, BULK_SIZE)):
            missing.update(self._import(batch))
        if missing:
            logger.info("Bulk import left out %s; sending them one by one", f"{len(missing):,}")
        return missing

    def _import(self, batch: dict[int, Proposal]) -> dict[int, Proposal]:
        try:
            created = self.studio.persist(
                lambda: self.studio.import_predictions(self.project, batch),
                landed=lambda: len(self.studio.predictions_on(self.project, batch)),
            )
        except ServerError as error:
            if error.status not in (400, 413):
                raise
            return self._import(batch) if self._drop_deleted_tasks(batch) and batch else batch
        return self._read_back(batch) if created else batch

    def _read_back(self, batch: dict[int, Proposal]) -> dict[int, Proposal]:
        """Learn what a bulk call stored, which its reply does not say, and return the rest."""
        stored = [found for found in self.studio.predictions(self.project) if found.task in batch]
        found = make_plan(batch, stored)
        for duplicate in found.remove:
            self.studio.delete_prediction(duplicate)
        kept = set(stored) - set(found.remove)
        self.done.predictions.update({prediction.task: prediction for prediction in kept})
        self.done.created += len(kept)
        return found.create

    def _drop_deleted_tasks(self, batch: dict[int, Proposal]) -> bool:
        """One unknown task fails a whole import."""
        deleted = sorted(batch.keys() - self.studio.task_ids(self.project))
        self.done.deleted_tasks += deleted
        for task in deleted:
            del batch[task]
        return bool(deleted)


def _with_progress(writes: Collection[T], verb: str) -> Iterator[T]:
    reported = time.monotonic()
    for count, write in enumerate(writes, 1):
        yield write
        if time.monotonic() - reported > _PROGRESS_SECONDS:
            logger.info("%s %s of %s", verb, f"{count:,}", plural(len(writes), "prediction"))
            reported = time.monotonic()
